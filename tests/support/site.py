"""A folder with a config and data files, watched by real cycles on a clock that the test moves."""

import gzip
import json
import os
from contextlib import ExitStack

from monitor.config.load import load_config
from monitor.counting.state import StateFolder
from monitor.cycle import Clock, Cycle
from monitor.outputs.exposition import page, render, texts
from monitor.outputs.samples import model_samples
from monitor.policy import build_policy
from monitor.spelling import DAY, HOUR, format_time
from tests.support.metrics import Metrics

NOW = 1_780_272_000  # 2026-06-01T00:00:00Z
HEADER = "id,timestamp,predicted,actual\n"
COUNTED = "timestamp,predicted,actual,n\n"
EVALUATION = {"counts": {"defect": {"defect": 276, "good": 24}, "good": {"defect": 12, "good": 288}}}
INFO = {"evaluation_mix_mismatch", "below_baseline"}


def ago(hours=0, days=0, seconds=0):
    return format_time(NOW - hours * HOUR - days * DAY - seconds)


def rows(ids, predicted="good", actual="good", time=None):
    return "".join(f"{id},{time or ago(1)},{predicted},{actual}\n" for id in ids)


def line(start, end, prevalence=0.003, recall=0.92, specificity=0.96, per_hour=100_000, now=NOW, extra=""):
    """Noise-free counted rows for each hour from `start` to `end` days before `now`."""
    defects, good = per_hour * prevalence, per_hour * (1 - prevalence)
    cells = {
        "defect,defect": defects * recall,
        "good,defect": defects * (1 - recall),
        "defect,good": good * (1 - specificity),
        "good,good": good * specificity,
    }
    hours = range(round(now - start * DAY), round(now - end * DAY), HOUR)
    return "".join(f"{format_time(t)},{cell},{round(n)}{extra}\n" for t in hours for cell, n in cells.items())


def model(**settings):
    usual = {"name": "m", "classes": ["good", "defect"], "source": {"kind": "files", "path": "data/*"}}
    return usual | ({} if "classes" in settings else {"positive": "defect"}) | settings


class Site(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.now, self.config = folder, NOW, folder / "config.yaml"
        (folder / "data").mkdir()
        self._cycle, self._writes = None, 0
        self.configure()

    def configure(self, root=None, **settings):
        self.restart()
        self.config.write_text(json.dumps({"models": [model(**settings)]} | (root or {})))

    def write(self, name, content, append=False, fresh=False):
        """Names with no folder go into data/. A file looks long finished unless it is `fresh`."""
        path = self.folder / (name if "/" in name else f"data/{name}")
        path.parent.mkdir(exist_ok=True, parents=True)
        content = content.encode() if isinstance(content, str) else content
        with path.open("ab" if append else "wb") as file:
            file.write(gzip.compress(content) if name.endswith(".gz") else content)
        self._writes += 1
        written = self.now if fresh else self.now - HOUR + self._writes / 100
        os.utime(path, (written, written))
        return path

    def pull(self, after=0):
        """One cycle, `after` seconds later."""
        self.now += after
        if self._cycle is None:
            config = load_config(self.config)
            state = self.enter_context(StateFolder(config.state_dir))
            self._cycle = Cycle(config.models[0], build_policy(config.models[0]), state, Clock(lambda: self.now))
            self.callback(self._cycle.close)
        self.snapshot = self._cycle.run()
        self.faults = [str(fault) for fault in self._cycle.faults]
        assert not any("bug in priorwatch" in fault for fault in self.faults), self.faults
        return Metrics(page(texts([render(model_samples(self.snapshot))])))

    def restart(self):
        self.close()
        self._cycle = None

    def alert(self, name, segment="all"):
        return next(a for a in self.snapshot.firing if (a.name, a.segment) == (name, segment))
