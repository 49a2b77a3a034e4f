"""Grading a folder of notebooks, each in a process of its own. This runs the students' code."""

import csv
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from tqdm import tqdm

from bbw_gym.grading.notebook_process import MOST_NOTES, Grade
from bbw_gym.labs.exercises import LABS
from bbw_gym.support.files import replacing
from bbw_gym.support.supervision import Supervisor
from bbw_gym.tables.log_format import escaped

ENVIRONMENT = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def submissions(folder: Path) -> list[Path]:
    """The notebooks in a folder and below it, without the copies that Jupyter and macOS leave."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() == ".ipynb"
        and not path.is_dir()
        and not path.name.startswith("._")
        and not {".ipynb_checkpoints", "__MACOSX"} & set(path.relative_to(folder).parts)
    ]
    if not found:
        raise ValueError(f"{folder} holds no notebooks (.ipynb); unpack any archive first")
    return found


def grade_all(folder: Path, seconds: float, jobs: int) -> dict[str, Grade]:
    """Each notebook's grade, by its path in the folder. ``jobs`` of them run at a time."""
    paths, stop = submissions(folder), threading.Event()
    names = [path.relative_to(folder).as_posix() for path in paths]
    pool = ThreadPoolExecutor(jobs)
    try:
        grades = pool.map(lambda path: _grade(path, seconds, stop), paths)
        progress = tqdm(grades, total=len(paths), unit="notebook", disable=None, leave=False)
        return dict(zip(names, progress, strict=True))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _grade(path: Path, seconds: float, stop: threading.Event) -> Grade:
    with closing(Supervisor()) as supervisor:
        code = _run(path, supervisor, seconds, stop)
        lines = supervisor.messages().splitlines()
    grade = Grade()
    for line in lines:
        with suppress(ValueError, TypeError):  # the process may have ended within a line
            grade = Grade(**json.loads(line))
    if grade.running and code is None:
        grade.status = "timed out"
        grade.notes.insert(0, f"stopped after {seconds:g} seconds, in {grade.running}")
    elif grade.running:
        grade.status = "crashed"
        grade.notes.insert(0, f"its process ended with the code {code}, in {grade.running}")
    return grade


def _run(path: Path, supervisor: Supervisor, seconds: float, stop: threading.Event) -> int | None:
    """Run a notebook's process. Return its exit code, or None if it had to be stopped."""
    (empty_folder := supervisor.folder / "work").mkdir()
    arguments = map(str, [path.absolute(), os.getpid(), supervisor.folder, seconds])
    with subprocess.Popen(
        [sys.executable, "-m", "bbw_gym.grading.notebook_process", *arguments],
        cwd=empty_folder,
        env=os.environ | ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        deadline = time.monotonic() + seconds
        while (code := process.poll()) is None and time.monotonic() < deadline:
            if stop.wait(0.05):
                break
        process.kill()
        supervisor.kill_group()
    return code


def write_grades(grades: dict[str, Grade], path: Path) -> None:
    """Write a row for each notebook. An existing file is replaced only by a complete one."""
    labs = sorted({grade.lab for grade in grades.values() if grade.lab})
    exercises = [name for lab in labs for name in LABS[lab]]
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["notebook", "lab", "status", "passed", "out_of", *exercises, "notes"])
        for notebook, grade in grades.items():
            marks = grade.marks
            notes = " | ".join([*grade.notes[:MOST_NOTES], *filter(None, grade.faults.values())])
            start = [escaped(notebook), grade.lab, grade.status]
            score = [sum(marks.values()), len(marks) or None]
            writer.writerow([*start, *score, *map(marks.get, exercises), escaped(notes)])
