"""``bbw grade``: a table of the exercises that handed-in notebooks pass."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bbw_gym.cli.common import Jobs, note


def grade(
    folder: Annotated[Path, typer.Argument(help="The notebooks; subfolders are searched too.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")] = Path("grades.csv"),
    timeout: Annotated[float, typer.Option(help="Seconds for each notebook.", min=1)] = 60,
    jobs: Jobs = -1,
    overwrite: Annotated[bool, typer.Option(help="Replace the CSV file if it exists.")] = False,
) -> None:
    """Grade handed-in lab notebooks. This runs the students' code, with your rights.

    It is no sandbox, so use a container or an account that holds nothing of value.
    """
    from joblib import effective_n_jobs

    from bbw_gym.grading import grades as grading

    if out.suffix.lower() != ".csv" or out.is_dir():
        raise ValueError(f"the grades need a file whose name ends in .csv, unlike {str(out)!r}")
    if out.exists() and not overwrite:
        raise ValueError(f"{out} exists; name another file with --out, or pass --overwrite")
    count = len(grading.submissions(folder))
    out.parent.mkdir(parents=True, exist_ok=True)
    note(f"Running the students' code, with your rights. Notebooks: {count}.")
    grades = grading.grade_all(folder, timeout, effective_n_jobs(jobs))
    grading.write_grades(grades, out)
    statuses = Counter(each.status for each in grades).most_common()
    typer.echo(f"Wrote {out}: {', '.join(f'{number} {status}' for status, number in statuses)}.")
