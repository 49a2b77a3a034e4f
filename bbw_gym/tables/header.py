"""Finding a file's header among its first rows, below any title."""

import statistics
from collections.abc import Iterable, Sequence

from bbw_gym.tables.cells import NUMBER, folded, form, is_gap, tidy
from bbw_gym.tables.table import Request

Rows = Sequence[Sequence[str]]


def has_names(cells: Iterable[str], names: Iterable[str]) -> bool:
    return set(map(folded, names)) <= set(map(folded, cells))


def find_header(source: str, head: Rows, request: Request) -> tuple[list[str], int]:
    """The columns' names, and the number of rows that come before the data.

    The header is the first row that has the required names, or else the first full one.
    """
    widths = {i: sum(map(bool, row[1:])) for i, row in enumerate(head) if any(row)}
    if not widths:
        raise ValueError(f"{source} is empty")
    usual = statistics.mode(widths.values())
    first_full = next(i for i, width in widths.items() if width >= usual)
    if request.names:
        if not usual < len(request.names) <= len(head[first_full]):
            raise ValueError(f"{source} has {usual + 1} columns, and names {len(request.names)}")
        return list(request.names), 0
    required = request.required
    named = next((i for i in widths if required and widths[i] and has_names(head[i], required)), -1)
    start = first_full if named < 0 else named
    if _could_be_data(head[start], head[start + 1 :], request, named >= 0, start > first_full):
        raise ValueError(
            f"{source} needs a header that names every column, but row {first_full + 1} "
            f"({', '.join(head[first_full][:6])}) could be a row of data. "
            "If the file has no header, give the columns' names as names=[...]"
            + ("" if required else "; if that is the header, give the arms as columns=[...]")
        )
    header = [tidy(name) for name in head[start]]
    if not set(required) <= set(header):  # then try them in any case
        as_asked = {folded(name): name for name in required}
        header = [as_asked.get(folded(name), name) for name in header]
    return header, start + 1


def _could_be_data(
    row: Sequence[str], below: Rows, request: Request, named: bool, full_rows_above: bool
) -> bool:
    """Whether a row blends in with those below it. One word above numbers or dates says no."""
    numbers, recurring = set(), set()
    for i, cell in enumerate(row):
        column = [r[i] for r in below if r != row and i < len(r) and not is_gap(r[i])]
        if is_gap(cell):
            continue
        usual = statistics.median_low(map(form, column or [cell]))
        if form(cell) < usual:
            return False
        if usual == NUMBER:
            numbers.add(folded(cell))
        if cell in column:
            recurring.add(folded(cell))
    if len(recurring - numbers) > 1:
        return True
    if not named:
        return bool(numbers)
    if full_rows_above:
        return bool(numbers or recurring)
    # The user has named cells of this row, and whole numbers can be names too.
    unasked = numbers - set(map(folded, request.required))
    label_recurs = request.label is not None and folded(request.label) in recurring
    return not all(map(str.isdigit, unasked)) or (label_recurs and bool(numbers))
