"""Past a limit, the refusal is clear, and comes within a cap on memory and processor time."""

import gzip
import io
import resource
import socket
import zipfile
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from monitor.config.load import load_config
from monitor.cycle import Clock
from monitor.daemon import Daemon
from tests.support.programs import get, priorwatch
from tests.support.site import NOW

ROWS = b"predicted,actual\n0,0\n1,1\n"
MODEL = b"models:\n- name: m\n  source: {path: a.csv}\n"


def capped(*arguments, status=2):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return priorwatch(*arguments, status=status, preexec_fn=cap).stderr


def workbook(cell):
    book, file = pytest.importorskip("openpyxl").Workbook(), io.BytesIO()
    book.active.append(["predicted", "actual"])
    book.active[cell] = "x"
    book.save(file)
    return file.getvalue()


def swollen_workbook():
    file = io.BytesIO(workbook("A2"))
    with zipfile.ZipFile(file, "a") as archive:
        archive.filelist[-1].file_size = 2 << 30
        archive.writestr("more", "")
    return file.getvalue()


def rebuilt_workbook(sheet, string=b""):
    plain, file = zipfile.ZipFile(io.BytesIO(workbook("A2"))), io.BytesIO()
    parts = {name: plain.read(name) for name in plain.namelist()}
    parts["xl/worksheets/sheet1.xml"] = b"<worksheet><sheetData>%s</sheetData></worksheet>" % sheet
    parts["xl/sharedStrings.xml"] = b"<sst><si><t>%s</t></si></sst>" % string
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def names(count):
    return ", ".join(f"c{n}" for n in range(count)).encode()


FILES = {
    "line 4: longer than 1 MiB": lambda: ROWS + b"0," + b"x" * 1_100_000 + b"\n0,0\n",
    "line 1: longer than 1 MiB": lambda: gzip.compress(b"x" * (1 << 20)) * 10_000,
    "more than 5,000 columns": lambda: b"predicted,actual" + b"," * 100_000 + b"\n0,0\n",
    "unpacks to over 200 times its size": lambda: gzip.compress(b"PAR1" * (1 << 18)) * 1000,
    "more than 200 different values": lambda: ROWS + b"".join(b"0,%d\n" % n for n in range(300_000)),
    "25,000,000 cells": lambda: workbook("XFD1048576"),
    "delete any stray cell far from the rows": lambda: workbook("CQ1048576"),
    "with the empty ones": lambda: workbook("Y1048576"),
    'sheet "Sheet": needs over 1.5 GiB': lambda: rebuilt_workbook(
        b'<row><c t="s"><v>0</v></c></row>' * 100_000, b"x" * 32_000
    ),
    "over 1 GiB unpacked": swollen_workbook,
}
CONFIGS = {
    "larger than 1 MiB": lambda: b"#" * 2_000_000,
    "more than 50,000 values": lambda: b"a: [" + b"1," * 500_000 + b"]",
    "nested more than 30 deep": lambda: b"a:\n" + b"- " * 400_000 + b"x",
    "expands to more than 8 MiB": lambda: (
        b"a: &a %s\nb: &b [%s]\nc: [%s]" % (b"x" * 99_999, b"*a," * 200, b"*b," * 200)
    ),
    "longer than 64 KiB": lambda: MODEL + b"  classes: [a, b]\nweb: {bearer_token_file: /dev/zero}",
    "classes takes at most 200": lambda: MODEL + b"  classes: [%s]" % names(201),
    "segments takes at most 20": lambda: MODEL + b"  classes: [a, b]\n  segments: [%s]" % names(21),
}


@pytest.mark.parametrize("message", FILES)
def test_a_file_past_a_limit_is_refused(tmp_path, message):
    (tmp_path / "file").write_bytes(FILES[message]())
    assert message in capped("report", tmp_path / "file")


@pytest.mark.parametrize("message", CONFIGS)
def test_a_config_past_a_limit_is_refused(tmp_path, message):
    (tmp_path / "file").write_bytes(CONFIGS[message]())
    assert message in capped("check", "--config", tmp_path / "file")


@pytest.mark.parametrize("row", [b"x\n", b'"0","0","x"\n'])
def test_a_million_rows_that_cannot_be_split_are_rejected(tmp_path, row):
    (tmp_path / "file").write_bytes(ROWS + row * 1_000_000)
    log = capped("report", tmp_path / "file", status=0)
    assert "file line 4: " in log
    assert "999,995 more rows were rejected" in log


def test_a_million_rows_in_another_encoding_are_refused(tmp_path):
    (tmp_path / "file").write_bytes(ROWS + b"0,\xe9\n" * 1_000_000)
    assert "file line 4: not UTF-8; set encoding" in capped("report", tmp_path / "file")


def test_a_sheet_with_a_stray_cell_within_the_limits_is_read(tmp_path):
    row = b'<row><c t="str"><v>%s</v></c><c t="str"><v>%s</v></c></row>'
    rows = b"".join(row % pair for pair in [(b"predicted", b"actual"), (b"0", b"0"), (b"1", b"1")])
    (tmp_path / "file").write_bytes(rebuilt_workbook(rows + b'<row><c r="W1048576"><v>1</v></c></row>'))
    assert capped("report", tmp_path / "file", status=0) == ""


def test_very_long_labels_are_rejected(tmp_path):
    (tmp_path / "file").write_bytes(ROWS + b"".join(b"0,%d%s\n" % (n, b"x" * 500_000) for n in range(60)))
    assert "55 more rows were rejected as unknown_label" in capped("report", tmp_path / "file", status=0)


def test_a_file_at_the_limits_is_read(site):
    filler = [f"feature_{n:030}" for n in range(4997)]
    row = "," * 4997 + f"{NOW - 1},good,good\n"
    site.write("a.csv", ",".join([*filler, "timestamp,predicted,actual\n"]) + row + "x" * 1_000_000 + row)
    assert site.pull().rows() == 2


@pytest.mark.parametrize("start", [b"GET /", b"GET / HTTP/1.1\r\nX: "])
def test_an_endless_request_is_cut_off(site, start):
    with Daemon(lambda: load_config(site.config), Clock(lambda: NOW)) as daemon:
        url, sent = daemon.start("127.0.0.1:0"), 0
        with socket.create_connection(("127.0.0.1", urlsplit(url).port), 20) as client, suppress(ConnectionError):
            client.sendall(start)
            while sent < 100 << 20:
                sent += client.send(b"x" * 65536)
        # What the sockets' buffers hold counts as sent.
        assert sent < 20 << 20
        assert get(f"{url}/-/healthy").is_success
