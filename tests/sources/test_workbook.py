import io
import json
import sys
from datetime import UTC, datetime

import pytest

from tests.support.programs import priorwatch
from tests.support.site import NOW

HEADER = ["ID", "Timestamp", "Predicted", "Actual"]
TIME = datetime.fromtimestamp(NOW - 5400, UTC).replace(tzinfo=None)


def workbook(**sheets):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_the_sheet_with_outcomes_is_read_and_its_rows_keep_their_numbers(site, caplog):
    site.configure(classes=[0, 1])
    rows = [[1, TIME, True, 1], [], [2, TIME.date(), 0, None], [3, TIME, "two\nlines", 0], [4, TIME, 0, 7]]
    site.write("a.xlsx", workbook(Notes=[["About"]], Data=[[], ["Inspections"], HEADER, *rows]))
    site.write("~$a.xlsx", b"\x05owner")
    metrics = site.pull()
    assert (metrics.cells(), site.faults) == ({("1", "1"): 1, ("(unlabelled)", "0"): 1}, [])
    assert metrics("newest_outcome_timestamp_seconds") == NOW - 5400
    assert 'a.xlsx line 8: actual "7"' in caplog.text


def test_a_workbook_that_is_saved_again_doubles_nothing(site):
    rows = [[TIME, "good", "good"]] * 3
    site.write("a.xlsx", workbook(Data=[HEADER[1:], *rows]))
    site.pull()
    site.write("a.xlsx", workbook(Data=[HEADER[1:], *rows, [TIME, "good", "defect"]]))
    assert site.pull().cells() == {("good", "good"): 3, ("defect", "good"): 1}


def test_two_sheets_with_outcomes_need_one_to_be_named(site):
    file = site.write(
        "a.xlsx", workbook(May=[HEADER, [1, TIME, 1, 1]], June=[HEADER, [1, TIME, 1, 0], [2, TIME, 0, 0]])
    )
    assert "the sheets May, June all hold outcomes; set sheet" in priorwatch("report", file, status=2).stderr
    assert json.loads(priorwatch("report", file, "--sheet", "June", "--format", "json").stdout)["rows"] == 2


def test_a_stray_cell_on_another_sheet_is_placed_and_can_be_passed_by(site):
    content = workbook(Data=[HEADER, [1, TIME, "good", "good"]], Notes=[["About"]])
    book = pytest.importorskip("openpyxl").load_workbook(io.BytesIO(content))
    book["Notes"]["CQ1048576"] = "x"
    book.save(file := io.BytesIO())
    site.write("a.xlsx", file.getvalue())
    site.pull()
    assert 'a.xlsx sheet "Notes": needs over 1.5 GiB of memory' in site.faults[0]
    site.configure(source={"path": "data/*", "sheet": "Data"})
    assert (site.pull().rows(), site.faults) == (1, [])


def test_a_table_may_begin_anywhere_on_its_sheet(site, caplog):
    rows = [HEADER, [1, TIME, "good", "good"], [2, TIME, "good", "bad"]]
    site.write("a.xlsx", workbook(Empty=[], Data=[[], [], *([None, None, *row] for row in rows)]))
    assert (site.pull().rows(), site.faults) == (1, [])
    assert 'a.xlsx line 5: actual "bad"' in caplog.text


def test_a_workbook_cut_short_is_named(site):
    site.write("a.xlsx", workbook(Data=[HEADER])[:-50])
    site.pull()
    assert "a.xlsx: damaged or cut short (not a whole workbook" in site.faults[0]


def test_without_the_extra_the_message_gives_the_install_command(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    site.write("a.xlsx", b"PK\x03\x04")
    site.pull()
    assert (
        "a.xlsx: a workbook needs the package python_calamine; install it with pip install '.[xlsx]'" in site.faults[0]
    )
