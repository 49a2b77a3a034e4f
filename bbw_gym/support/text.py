"""Reading text files as people save them."""

from pathlib import Path

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits: any bytes pass for the last


def read_text(path: Path) -> str:
    """A file's text, whether it is UTF-8, UTF-16 or Windows-1252, with or without a mark."""
    matches = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False
    )
    if not matches:
        raise ValueError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(min(matches, key=lambda match: ENCODINGS.index(match.encoding)))
