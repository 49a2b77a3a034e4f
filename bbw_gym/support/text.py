"""Reading text files as people save them, and writing numbers for people to read."""

import io
import re
from pathlib import Path
from typing import TextIO

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference: any bytes fit the last
# All control characters but the tab and the newline, and those that reverse the direction of text.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_text(content: bytes, source: object) -> TextIO:
    """Bytes as text, whether they are UTF-8, UTF-16 or Windows-1252, with or without a BOM."""
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, threshold=1.0, preemptive_behaviour=False
    )
    if not matches:
        raise ValueError(f"{source} is not text in a known encoding; save it as UTF-8")
    encoding = min((match.encoding for match in matches), key=ENCODINGS.index)
    return io.TextIOWrapper(io.BytesIO(content), encoding.replace("utf_8", "utf_8_sig"))


def read_text(path: Path) -> str:
    return as_text(path.read_bytes(), path).read()


def printable(text: object) -> str:
    r"""Text in which the characters that would steer a terminal or a page are spelt out.

    >>> print(printable("\x1b[2Jcafé"))
    \x1b[2Jcafé
    """
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def number(value: float, decimals: int = 1) -> str:
    """A number with so many decimals, or with three significant figures if it is less than 1.

    >>> number(1234.56), number(0.25), number(0.00002), number(0)
    ('1,234.6', '0.250', '2.00e-05', '0.0')
    """
    return f"{value:#.3g}" if 0 < abs(value) < 1 else f"{value:,.{decimals}f}"
