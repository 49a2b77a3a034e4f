"""``bbw labs`` hands out the labs' notebooks, and ``bbw grade`` grades those that come back."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from bbw_gym.cli.common import Jobs, note, say


def labs(
    folder: Annotated[Path, typer.Argument(help="Where the notebooks go.")],
    source: Annotated[
        str | None,
        typer.Option(
            help="Where the notebooks install bbw-gym from: a URL that pip takes, or a wheel, "
            "which is copied beside them. By default, the URL that this installation came from."
        ),
    ] = None,
) -> None:
    """Write the teaching labs, without their solutions. No file is ever overwritten."""
    from bbw_gym.labs import handouts

    source = handouts.origin() if source is None else source
    for path, outcome in handouts.write(folder, source).items():
        say(f"{path}: {outcome}")
    if source is None:
        note(
            "Students who lack bbw-gym will be told to ask you for it. To have the notebooks "
            "install it, write them to a new folder with --source URL_OR_WHEEL."
        )
    else:
        place = source if "://" in source else "the wheel beside them"
        note(f"Where bbw-gym is missing, the new notebooks install it from {place}")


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

    from bbw_gym.grading.grades import grade_all, submissions, write_grades

    if out.suffix.lower() != ".csv" or out.is_dir():
        raise ValueError(f"the grades need a file whose name ends in .csv, unlike {str(out)!r}")
    if out.exists() and not overwrite:
        raise ValueError(f"{out} exists; name another file with --out, or pass --overwrite")
    count = len(submissions(folder))
    out.parent.mkdir(parents=True, exist_ok=True)
    note(f"Running the students' code, with your rights. Notebooks: {count}.")
    grades = grade_all(folder, timeout, effective_n_jobs(jobs))
    write_grades(grades, out)
    statuses = Counter(each.status for each in grades.values()).most_common()
    say(f"Wrote {out}: {', '.join(f'{number} {status}' for status, number in statuses)}.")
