"""A sheet of an Excel workbook as CSV, with each row on the line of its number."""

import csv
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from monitor.errors import InputError, explain
from monitor.sources.drivers import driver
from monitor.sources.files.dialect import TITLE_ROWS
from monitor.spelling import listed, match_column, quoted, text

#: A workbook is read into memory whole.
_MAX_UNPACKED, _MAX_CELLS = 1 << 30, 25_000_000


def write_sheet(name: str, stream: IO[bytes], sheet: str | None, required: Sequence[str], target: Path) -> None:
    """With no `sheet` named, take the one that has the required columns."""
    calamine = driver("python_calamine", "xlsx", f"{name}: a workbook")
    too_large = InputError(f"{name}: over 1 GiB unpacked, or {_MAX_CELLS:,} cells in a sheet; save it as CSV")
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
            raise too_large
    stream.seek(0)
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
            cells = sheets[next(iter(fitting or sheets))]
            if (cells.total_height + 1) * (cells.total_width + 1) > _MAX_CELLS:
                raise too_large
            rows = cells.to_python(skip_empty_area=False)
    except calamine.PasswordError:
        raise InputError(f"{name}: protected by a password; save it without one") from None
    except calamine.CalamineError as error:
        if "limit exceeded" in str(error):
            raise too_large from None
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
