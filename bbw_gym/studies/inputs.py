"""The files and folders that a study's values name."""

import hashlib
import os
from pathlib import Path

from bbw_gym.studies.loading import digest_of
from bbw_gym.studies.store import FILE_NAME


class PathOrWord(str):
    """A path that still equals the text that named it: ``"fast"`` may be a folder, or a mode."""

    text: str

    def __eq__(self, other: object) -> bool:
        return str(other) in (self.text, str(self)) if isinstance(other, str) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.text)


def find_input(text: str, folder: Path, *, surely: bool) -> tuple[str, str] | None:
    """The path that a text names, if any, and a digest of what is there.

    ``surely`` says that the text cannot be meant as a plain word.
    """
    name = Path(text.replace("\\", "/"))
    if not text or str(name) == name.anchor:
        return None
    for path in filter(os.path.exists, [folder / name, name]):
        found = PathOrWord(path)
        found.text = text
        return str(path) if surely else found, _digest(path)
    return None


def _digest(path: Path) -> str:
    if path.is_file():
        return digest_of([path])
    files = []
    for parent, folders, names in os.walk(path, followlinks=True):
        # Running a study writes these, and must not make its own runs stale.
        folders[:] = [
            each
            for each in folders
            if each != "__pycache__" and not Path(parent, each, FILE_NAME).exists()
        ]
        files += [Path(parent, name) for name in names if not name.startswith(FILE_NAME)]
    files = sorted(filter(Path.is_file, files))
    names = [file.relative_to(path).as_posix() for file in files]
    return hashlib.sha256(repr((names, digest_of(files))).encode()).hexdigest()
