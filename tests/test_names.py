"""A name in the source means one thing."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_class_name_is_used_twice():
    files = [*(ROOT / "bbw_gym").rglob("*.py"), *(ROOT / "agents").rglob("*.py")]
    source = "\n".join(file.read_text("utf-8") for file in files)
    uses = Counter(re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert uses["World"] == 1
    assert [name for name, count in uses.items() if count > 1] == []
