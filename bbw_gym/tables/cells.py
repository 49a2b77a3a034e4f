"""Reading one cell's text as a number, a missing value or the name of a category."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

MISSING = {"", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
BOOLEANS = {"true": "1", "false": "0"}
PATTERNS = {  # of a number, for each decimal mark
    mark: re.compile(
        rf"[-+]?((\d+|[1-9]\d{{0,2}}({re.escape(group)}\d{{3}})+)({re.escape(mark)}\d*)?"
        rf"|{re.escape(mark)}\d+)([eE][-+]?\d+)?%?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
CURRENCY = "[$€£¥]"
# A currency sign stands before or after the number. Spaces or apostrophes may mark thousands.
WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{CURRENCY}?) ?(?P<inner>[-+]?)"
    r"(?P<digits>[1-9]\d{0,2}(?:[ ']\d{3})+(?:[.,]\d+)?|[\d.,]+(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>{CURRENCY}|%|)"
)
PLAIN_MARKS = str.maketrans("\u2212\u2019\u00a0\u202f\uff0e\uff0c\uff0d\uff05", "-'  .,-%")
NUMBER_PREFIX = r"^([(<>~≤≥\u20a0-\u20bf]|[A-Z]{1,2}\$|[A-Z]{3} )"
NUMBER_SUFFIX = r"([)-]|(?<=\d)(?!(st|nd|rd|th)$) ?[^\d\s.,+-]{1,12}(\.|(?<=m)[23])?)$"
WORD, HAS_DIGITS, NUMBER = range(3)


def tidy(text: str) -> str:
    """Text with single spaces, and with its accents in Unicode's composed form."""
    return unicodedata.normalize("NFC", " ".join(text.replace("\ufeff", "").split()))


def folded(text: str) -> str:
    return tidy(text).casefold()


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def bare_number(text: str) -> tuple[str, str]:
    """A number's text with no currency sign or spaces, and its unit. Both are empty for no number.

    >>> [bare_number(text) for text in ("-$1 200", "5 %", "5'11", "$5%")]
    [('-1200', '$'), ('5%', '%'), ('', ''), ('', '')]
    """
    found = WRITTEN.fullmatch(text.translate(PLAIN_MARKS).strip())
    if not found or (found["before"] and found["after"]):
        return "", ""
    unit, digits = found["before"] + found["after"], re.sub("[ ']", "", found["digits"])
    return found["sign"] + found["inner"] + digits + "%" * (unit == "%"), unit


def number(text: str, mark: str) -> float:
    """The number that this spells with that decimal mark, or else NaN."""
    text, _ = bare_number(text)
    if not PATTERNS[mark].fullmatch(text):
        return np.nan
    plain = text.replace("," if mark == "." else ".", "").replace(",", ".")
    return float(plain[:-1]) / 100 if plain.endswith("%") else float(plain)


def text_kind(text: str) -> int:
    """WORD, HAS_DIGITS (as a date or a code has) or NUMBER. Higher is more like a number."""
    plain, _ = bare_number(text)
    if any(pattern.fullmatch(plain) for pattern in PATTERNS.values()):
        return NUMBER
    return HAS_DIGITS if re.search(r"\d", text) else WORD


def looks_numeric(text: str) -> bool:
    """Whether this is a number, perhaps in brackets, after a < or before a unit.

    >>> [looks_numeric(text) for text in ("12 kg", "5m", "(0.5)", "<3", "1st", "18-25", "1.2.2024")]
    [True, True, True, True, False, False, False]
    """
    return text_kind(re.sub(f"{NUMBER_PREFIX}|{NUMBER_SUFFIX}", "", text)) == NUMBER


def category_name(value: Any) -> str:
    """One spelling for a value, however it was typed or stored.

    >>> [category_name(value) for value in (3, 3.0, "3,0", "1,5", "1.10", " a  b", np.nan)]
    ['3', '3', '3', '1.5', '1.10', 'a b', '']
    """
    text = "" if pd.isna(value) else tidy(str(value))
    if re.fullmatch(r"-?\d\.\d*e[-+]\d+", text):  # a workbook's number
        return str(float(text))
    if re.fullmatch(r"-?\d+[.,]\d+", text):
        return text.replace(",", ".").removesuffix(".0")
    return BOOLEANS.get(text.lower(), text)
