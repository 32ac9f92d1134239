"""A sheet of an Excel workbook as CSV, with each row on the line of its number."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from monitor.errors import InputError, explain
from monitor.sources.drivers import driver
from monitor.sources.files.dialect import TITLE_ROWS
from monitor.spelling import listed, match_column, quoted, text


def write_sheet(name: str, stream: IO[bytes], sheet: str | None, required: Sequence[str], target: Path) -> None:
    """With no `sheet` named, take the one that has the required columns."""
    calamine = driver("python_calamine", "xlsx", f"{name}: a workbook")
    try:
        with calamine.CalamineWorkbook.from_filelike(stream) as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise InputError(f"{name}: no sheet {quoted(sheet)} among {listed(names)}; correct sheet")
            titles = [sheet] if sheet else names
            sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
            fitting = [title for title, cells in sheets.items() if _fits(cells.to_python(nrows=TITLE_ROWS), required)]
            if len(fitting) > 1:
                raise InputError(f"{name}: the sheets {listed(fitting)} all hold outcomes; set sheet to one of them")
            rows = sheets[next(iter(fitting or sheets))].to_python(skip_empty_area=False)
    except calamine.PasswordError:
        raise InputError(f"{name}: protected by a password; save it without one") from None
    except calamine.CalamineError as error:
        raise EOFError(f"not a whole workbook: {explain(error)}") from None
    with target.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _fits(rows: Sequence[Sequence[object]], required: Sequence[str]) -> bool:
    return any(all(match_column(column, map(text, row)) for column in required) for row in rows)


def _cell(value: object) -> str:
    # Excel holds every number as a float, ids included.
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(text(value).splitlines())
