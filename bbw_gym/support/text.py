"""Reading text files as people save them, and writing numbers for people to read."""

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


def number(value: float, decimals: int = 1) -> str:
    """A number with so many decimals, or with three significant figures if it is less than 1.

    >>> number(1234.56), number(0.25), number(0.00002), number(0)
    ('1,234.6', '0.250', '2.00e-05', '0.0')
    """
    return f"{value:#.3g}" if 0 < abs(value) < 1 else f"{value:,.{decimals}f}"
