"""A full disk, and a state folder that is read-only, damaged, half made or in use."""

import os
import pwd
import resource
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import Mock

import duckdb
import pytest

from monitor.counting.backup import back_up
from monitor.counting.observer import Observer
from monitor.counting.state import StateFolder
from monitor.errors import PriorwatchError
from monitor.spelling import HOUR
from tests.support.programs import priorwatch
from tests.support.site import COUNTED, EVALUATION, HEADER, NOW, Site, line, rows

HEADERS, BLOCK = 3 * 4096, 256 << 10


@contextmanager
def full_disk(size):
    """No file can be written past `size`."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@contextmanager
def unprivileged():
    """Permissions do not bind root."""
    own = os.geteuid()
    os.seteuid(own or pwd.getpwnam("nobody").pw_uid)
    try:
        yield
    finally:
        os.seteuid(own)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("*.duckdb*")}


@pytest.mark.parametrize("size", [0, 5000, 100_000, 400_000])
@pytest.mark.parametrize("counted", [0, 10])
def test_a_full_disk_is_named_and_costs_no_row(site, size, counted):
    if counted:
        site.write("a.csv", HEADER + rows(range(counted)))
        site.pull()
    site.write("b.csv", HEADER + rows(range(counted, 5000)))
    with full_disk(size):
        site.pull(HOUR)
    assert {("too large" in fault, "space" in fault, "afresh" in fault) for fault in site.faults} == {
        (True, True, False)
    }
    metrics = site.pull(HOUR)
    assert (metrics.rows(), metrics("rows_read_total"), site.faults) == (5000, 5000, [])


def test_an_alert_fires_on_through_a_full_disk(site):
    site.configure(columns={"count": "n"}, evaluation=EVALUATION)
    site.write("a.csv", COUNTED + line(20, 1) + line(1, 0, prevalence=0.006))
    site.pull()
    with full_disk(0):
        for _ in range(3):
            metrics = site.pull(60)
    assert (metrics("model_up"), metrics.firing() >= {"prior_drift", "source_down"}) == (0, True)
    assert "source_down" not in site.pull(60).firing()
    assert site.alert("prior_drift").start == NOW


def test_a_read_only_state_is_named_and_left_alone():
    with TemporaryDirectory() as name, Site(Path(name)) as site:
        site.write("a.csv", HEADER + rows(range(10)))
        site.pull()
        site.restart()
        state = site.folder / "state"
        before = contents(state)
        for path, mode in ((site.folder, 0o755), (state, 0o555), (state / "m.duckdb", 0o444)):
            path.chmod(mode)
        with unprivileged(), pytest.raises(PriorwatchError, match="state: permission denied; set state_dir to"):
            site.pull()
        state.chmod(0o777)
        (state / "priorwatch.lock").unlink(missing_ok=True)
        with unprivileged():
            assert site.pull()("model_up") == 0
        assert "Permission denied" in site.faults[0]
        assert contents(state) == before
        (state / "m.duckdb").chmod(0o666)
        assert site.pull().rows() == 10


@pytest.mark.parametrize("damage", ["empty", "cut", "block"])
def test_a_damaged_ledger_is_named_and_kept_until_it_is_moved_away(site, damage):
    site.write("a.csv", HEADER + rows(range(50_000)))
    site.pull()
    site.restart()
    file = site.folder / "state/m.duckdb"
    data = file.read_bytes()
    middle = len(data) // 2
    damaged = {"empty": b"", "cut": data[:middle], "block": data[:middle] + b"rubbish" + data[middle + 7 :]}[damage]
    file.write_bytes(damaged)
    site.write("b.csv", HEADER + rows([50_000]))
    assert site.pull()("model_up") == 0
    assert "m.duckdb" in site.faults[0]
    assert "restore it from a backup" in site.faults[0]
    assert file.read_bytes() == damaged
    file.rename(site.folder / "damaged")
    assert site.pull().rows() == 50_001


def test_a_damaged_block_is_found_before_anything_is_written_wherever_it_is(site):
    site.write("a.csv", HEADER + rows(range(50_000)))
    site.pull()
    site.restart()
    site.write("b.csv", HEADER + rows([50_000]))
    state, found = site.folder / "state", 0
    whole = (state / "m.duckdb").read_bytes()
    for place in range(HEADERS + 100, len(whole), BLOCK):
        (state / "m.duckdb.wal").unlink(missing_ok=True)
        (state / "m.duckdb").write_bytes(damaged := whole[:place] + b"rubbish" + whole[place + 7 :])
        metrics = site.pull()
        site.restart()
        if metrics("model_up"):
            # The block was a free one.
            assert metrics.rows() == 50_001
        else:
            found += 1
            assert contents(state) == {"m.duckdb": damaged}
    assert found >= 4


def test_a_ledger_that_is_damaged_while_open_is_not_written_to_once_that_shows(site, monkeypatch):
    site.write("a.csv", HEADER + rows(range(10)))
    site.pull()
    before = (site.folder / "state/m.duckdb").read_bytes()
    site.write("b.csv", HEADER + rows([10]))
    with monkeypatch.context() as patch:
        patch.setattr(Observer, "observe", Mock(side_effect=duckdb.IOException("Corrupt database file")))
        assert site.pull()("model_up") == 0
    assert (site.folder / "state/m.duckdb").read_bytes() == before
    (site.folder / "data/b.csv").unlink()
    assert site.pull().rows() == 11


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_log_cut_short_by_a_power_failure_costs_no_row(site, share):
    site.pull()
    for part in range(3):
        site.write(f"{part}.csv", COUNTED + line(part + 1, part))
        site.pull()
    state, image = site.folder / "state", site.folder / "image"
    shutil.copytree(state, image)
    os.truncate(image / "m.duckdb.wal", int((state / "m.duckdb.wal").stat().st_size * share))
    site.configure({"state_dir": "image"})
    assert site.pull().rows() == 3 * 24 * 4


def test_a_scratch_folder_that_was_cleaned_away_is_made_again(site):
    site.pull()
    shutil.rmtree(site.folder / "state/priorwatch.tmp")
    site.write("a.csv", HEADER + rows(range(10)))
    assert site.pull().rows() == 10


def test_a_second_daemon_is_refused_and_disturbs_nothing(site):
    with StateFolder(site.folder / "state") as state:
        (state.scratch / "piece").touch()
        done = priorwatch("run", "--config", site.config, "--listen", "127.0.0.1:0", status=1)
        assert "state: in use by another priorwatch; stop that one, or set another state_dir" in done.stderr
        assert (state.scratch / "piece").exists()


def test_a_folder_with_a_question_mark_is_refused_rather_than_losing_the_log(site):
    site.write("a.csv", HEADER + rows(range(10)))
    site.pull()
    [outcome] = back_up(site.folder / "state", site.folder / "what?")
    assert "cannot be kept under a name with ?" in str(outcome)
    assert contents(site.folder / "what?") == {}
    site.configure({"state_dir": "what?"})
    site.pull()
    assert "cannot be kept under a name with ?" in site.faults[0]
