"""Grading a folder of notebooks, each in a process of its own. This runs the students' code."""

import contextlib
import csv
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from bbw_gym.labs.exercises import LABS
from bbw_gym.support.files import replacing
from bbw_gym.support.process_groups import end_group
from bbw_gym.tables.log_text import escaped

ENVIRONMENT = {"MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass
class Grade:
    """What became of one notebook, and of each of its exercises."""

    notebook: str
    lab: int | None = None
    status: str = "graded"
    verdicts: dict[str, str | None] = field(default_factory=dict)  # what is wrong, if anything
    notes: list[str] = field(default_factory=list)

    @property
    def marks(self) -> dict[str, int]:
        names = LABS[self.lab] if self.lab else []
        return {name: int(self.verdicts.get(name, "not reached") is None) for name in names}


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


def grade_all(folder: Path, seconds: float, jobs: int) -> list[Grade]:
    """Grade each notebook in a process of its own, ``jobs`` at a time, within ``seconds`` each."""
    paths, stop = submissions(folder), threading.Event()
    pool = ThreadPoolExecutor(jobs)
    try:
        grades = pool.map(lambda path: _grade(path, folder, seconds, stop), paths)
        return list(tqdm(grades, total=len(paths), unit="notebook", disable=None, leave=False))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _grade(path: Path, folder: Path, seconds: float, stop: threading.Event) -> Grade:
    with tempfile.TemporaryDirectory(prefix="bbw-grade-", ignore_cleanup_errors=True) as scratch:
        desk = Path(scratch, "desk")
        desk.mkdir()
        findings = Path(scratch, "findings")
        findings.touch()
        code = _run([str(path.absolute()), str(findings)], desk, seconds, stop)
        lines = findings.read_bytes().splitlines() if findings.is_file() else []
    grade, at = Grade(path.relative_to(folder).as_posix()), "the start"
    for line in lines:
        with contextlib.suppress(ValueError):  # the end of the process may have cut a line
            match json.loads(line):
                case ["lab", lab]:
                    grade.lab = lab
                case ["at", place]:
                    at = place
                case ["verdict", [name, fault]]:
                    grade.verdicts[name] = fault
                case ["problem", [status, note]]:
                    grade.status = status
                    grade.notes.append(note)
                case ["note", note]:
                    grade.notes.append(note)
    if at and code is None:
        grade.status = "timed out"
        grade.notes.insert(0, f"stopped after {seconds:g} seconds, in {at}")
    elif at:
        grade.status = "crashed"
        grade.notes.insert(0, f"its process ended with the code {code}, in {at}")
    return grade


def _run(arguments: list[str], desk: Path, seconds: float, stop: threading.Event) -> int | None:
    """The exit code of a notebook's process, or None if it had to be stopped."""
    with subprocess.Popen(
        [sys.executable, "-m", "bbw_gym.grading.notebook_process", *arguments],
        cwd=desk,
        env=os.environ | ENVIRONMENT,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        deadline = time.monotonic() + seconds
        while (code := process.poll()) is None and time.monotonic() < deadline:
            if stop.wait(0.05):
                break
        end_group(process.pid)  # with all that the notebook started
        process.kill()
    return code


def write_grades(grades: list[Grade], path: Path) -> None:
    """Write a row for each notebook. An existing file is replaced only by a complete one."""
    labs = sorted({grade.lab for grade in grades if grade.lab})
    exercises = [name for lab in labs for name in LABS[lab]]
    with (
        replacing(path) as draft,
        draft.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["notebook", "lab", "status", "passed", "out_of", *exercises, "notes"])
        for grade in grades:
            marks = grade.marks
            notes = " | ".join([*grade.notes[:10], *filter(None, grade.verdicts.values())])
            start = [escaped(grade.notebook), grade.lab, grade.status]
            score = [sum(marks.values()), len(marks) or None]
            writer.writerow([*start, *score, *map(marks.get, exercises), escaped(notes)])
