import shutil
import threading

import pytest

from monitor.counting import backup
from monitor.counting.backup import back_up
from monitor.errors import InputError
from monitor.spelling import HOUR
from tests.support.programs import priorwatch
from tests.support.site import COUNTED, EVALUATION, HEADER, NOW, ago, line, rows

SETTINGS = {"columns": {"count": "n"}, "evaluation": EVALUATION}


def test_a_backup_beside_an_open_ledger_restores_its_counts_and_alerts(site):
    site.configure(**SETTINGS)
    site.write("a.csv", COUNTED + line(20, 1))
    site.pull()
    site.write("b.csv", COUNTED + line(1, 0, prevalence=0.006))
    before = site.pull(60)
    assert (site.folder / "state/m.duckdb.wal").stat().st_size
    assert "m.duckdb" in priorwatch("backup", "--config", site.config, site.folder / "copy").stdout
    assert [file.name for file in (site.folder / "copy").iterdir()] == ["m.duckdb"]
    (site.folder / "data/b.csv").unlink()
    site.configure({"state_dir": "copy"}, **SETTINGS)
    assert site.pull().text == before.text
    assert site.alert("prior_drift").start == NOW + 60


def test_a_checkpoint_between_the_log_and_the_file_makes_it_start_again(site, monkeypatch):
    site.pull()
    site.write("a.csv", HEADER + rows(range(10)))
    site.pull()
    copy, copied = shutil.copyfile, []

    def interrupted(source, target):
        copied.append(source.suffix)
        if copied == [".wal", ".duckdb"]:
            site.pull(HOUR)
        copy(source, target)

    monkeypatch.setattr(backup.shutil, "copyfile", interrupted)
    list(back_up(site.folder / "state", site.folder / "copy"))
    site.configure({"state_dir": "copy"})
    assert (site.pull().rows(), len(copied)) == (10, 4)


def test_every_backup_taken_during_loads_and_checkpoints_ends_exact(site):
    header, done, copies = HEADER.removeprefix("id,"), threading.Event(), []

    def keep_copying():
        while not done.is_set():
            copies.extend(back_up(site.folder / "state", site.folder / f"copy{len(copies)}"))

    site.pull()
    thread = threading.Thread(target=keep_copying)
    thread.start()
    for part in range(8):
        site.write(
            f"{part}.csv", header + "".join(f"{ago(seconds=part * 500 + n + 1)},good,good\n" for n in range(500))
        )
        site.pull(HOUR / 2)
    done.set()
    thread.join()
    assert len(copies) > 1
    for copy in copies[:: len(copies) // 5 + 1]:
        site.configure({"state_dir": copy.parent.name})
        assert site.pull().rows() == 4000


def test_a_damaged_ledger_is_reported_and_the_others_are_copied(site):
    site.write("a.csv", HEADER + rows(range(50_000)))
    site.pull()
    site.restart()
    data = (site.folder / "state/m.duckdb").read_bytes()
    (site.folder / "state/bad.duckdb").write_bytes(data[: len(data) // 2] + b"rubbish" + data[len(data) // 2 + 7 :])
    done = priorwatch("backup", "--config", site.config, site.folder / "copy", status=1)
    assert "bad.duckdb: not backed up" in done.stderr
    assert [file.name for file in (site.folder / "copy").iterdir()] == ["m.duckdb"]


def test_nothing_is_overwritten_and_an_empty_state_is_no_backup(site):
    state = site.folder / "state"
    with pytest.raises(InputError, match="holds no ledger"):
        list(back_up(state, site.folder / "copy"))
    site.pull()
    with pytest.raises(InputError, match="already holds a ledger"):
        list(back_up(state, state))
