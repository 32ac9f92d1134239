"""The manual's walk-throughs, typed in as they stand."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from monitor.spelling import format_time
from tests.support.programs import ROOT, daemon, free_address, priorwatch
from tests.support.site import NOW


def follow(page, folder, monkeypatch):
    """Runs each `sh` block. Each line of a `text` block must be in the last output, with … for anything."""
    monkeypatch.chdir(folder)
    output, address = "", free_address()
    with ExitStack() as running:
        for kind, block in re.findall(r"(?s)```(sh|text)\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8")):
            for row in block.splitlines():
                if kind == "text":
                    assert re.search(".*".join(map(re.escape, " ".join(row.split()).split("…"))), output), output
                    continue
                match shlex.split(row):
                    case ["cd", name]:
                        monkeypatch.chdir(name)
                    case ["python", script, *arguments]:
                        subprocess.run([sys.executable, ROOT / script, *arguments], check=True)
                    case ["priorwatch", "run", *arguments]:
                        running.enter_context(daemon(folder, "run", *arguments, address=address))
                    case ["priorwatch", command, *arguments]:
                        # The daemon is on a free port, not on the config's.
                        where = [address] if command == "status" else []
                        output = " ".join(priorwatch(command, *arguments, *where).stdout.split())
                    case other:
                        assert other[0] in ("python3", "pip"), "only the installation is left out"
    return output


@pytest.mark.parametrize("page", ["defect-line.md", "fraud.md"])
def test_a_worked_set_up_says_what_the_manual_shows(page, tmp_path, monkeypatch):
    follow(page, tmp_path, monkeypatch)
    assert "recall_dropped" in next(tmp_path.glob("*/replay.html")).read_text("utf-8")


def test_getting_started_leads_from_a_file_to_a_daemon(tmp_path, monkeypatch):
    [sample] = re.findall(r"(?s)```csv\n(.*?)```", (ROOT / "docs/getting-started.md").read_text("utf-8"))
    random = np.random.default_rng(0)
    actual = (random.random(20_000) < 0.05).astype(int)
    score, names = 0.3 * actual + 0.7 * random.random(len(actual)), ("good", "defect")
    more = (
        f"B-{n},{format_time(NOW - 100 * n)},{names[int(score[n] > 0.6)]},{names[actual[n]]},{score[n]:.3f}\n"
        for n in range(len(actual))
    )
    (tmp_path / "outcomes.csv").write_text(sample + "".join(more))
    assert follow("getting-started.md", tmp_path, monkeypatch).startswith("outcomes: ")
    for name in ("report.html", "replay.html"):
        page = (tmp_path / name).read_text("utf-8")
        assert ("<h3>Recall of defect</h3>" in page, "<h3>Precision against recall</h3>" in page) == (True, True)
