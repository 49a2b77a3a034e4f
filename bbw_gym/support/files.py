"""Replacing a file so that a crash or a power cut leaves the old one or the new one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write, then move it over ``path``, which may be a symlink."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}-") as folder:
        yield (draft := Path(folder, "draft"))
        with draft.open("r+b") as file:
            if path.exists():
                shutil.copymode(path, draft)
            os.fsync(file.fileno())
        draft.replace(path)
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
