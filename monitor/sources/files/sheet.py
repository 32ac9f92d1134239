"""The program that `workbook` runs: it writes a sheet of the workbook on its standard input as CSV.

It starts once for each workbook, so it imports nothing that is slow.
"""

import csv
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from monitor.errors import InputError, explain
from monitor.spelling import listed, match_column, quoted, text

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_MEMORY, MAX_CELLS = 1536 << 20, 25_000_000
#: Exit codes. The reason is on standard error.
REFUSED, DISK_FAULT = 2, 3


def _main(sheet: str | None, required: Sequence[str], title_rows: int, target: str) -> None:
    import resource

    from python_calamine import CalamineError, PasswordError

    for limit, most in ((resource.RLIMIT_DATA, MAX_MEMORY), (resource.RLIMIT_CORE, 0)):
        soft, hard = resource.getrlimit(limit)
        resource.setrlimit(limit, (most if soft == resource.RLIM_INFINITY else min(soft, most), hard))
    try:
        rows = _choose(sheet, required, title_rows).iter_rows()
    except PasswordError:
        raise InputError("protected by a password; save it without one") from None
    except CalamineError as error:
        sys.exit(explain(error))
    with Path(target).open("w", encoding="utf-8", newline="") as file:
        # A stray cell brings a million empty rows.
        lines = (map(_cell, row) if row.count("") < len(row) else () for row in rows)
        csv.writer(file, lineterminator="\n").writerows(lines)


def _choose(sheet: str | None, required: Sequence[str], title_rows: int) -> "CalamineSheet":
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_filelike(sys.stdin.buffer) as book:
        names, sheets = book.sheet_names, {}
        if sheet is not None and sheet not in names:
            raise InputError(f"no sheet {quoted(sheet)} among {listed(names)}; correct sheet")
        for title in [sheet] if sheet else names:
            _announce(title)
            sheets[title] = book.get_sheet_by_name(title, load_merged_cells=False)
    fitting = [title for title, cells in sheets.items() if _fits(cells.to_python(nrows=title_rows), required)]
    if len(fitting) > 1:
        raise InputError(f"the sheets {listed(fitting)} all hold outcomes; set sheet to one of them")
    _announce(title := next(iter(fitting or sheets)))
    if (sheets[title].total_height + 1) * (sheets[title].total_width + 1) > MAX_CELLS:
        raise MemoryError
    return sheets[title]


def _announce(title: str) -> None:
    """Ahead of the work, since a lack of memory leaves no last words."""
    print(quoted(title), flush=True)


def _fits(rows: Sequence[Sequence[object]], required: Sequence[str]) -> bool:
    return any(all(match_column(column, map(text, row)) for column in required) for row in rows)


def _cell(value: object) -> str:
    # Excel holds every number as a float, ids included.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(text(value).splitlines())


if __name__ == "__main__":
    sys.tracebacklimit = 0
    try:
        _main(*json.loads(sys.argv[1]))
    except (InputError, OSError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(REFUSED if isinstance(error, InputError) else DISK_FAULT)
