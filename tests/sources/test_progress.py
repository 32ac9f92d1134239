import io
from types import SimpleNamespace

from monitor.sources.progress import WithProgress, with_progress


class Batches:
    def pull(self, cursors, count):
        for name in ("a.csv", "b\x1b.csv"):
            count(SimpleNamespace(size=1500, parts=[SimpleNamespace(name=name)]))


def shown(*times):
    terminal = io.StringIO()
    WithProgress(Batches(), terminal, iter(times).__next__).pull({}, lambda _: None)
    return terminal.getvalue()


def test_a_long_load_shows_its_rows_and_then_clears_the_line():
    assert shown(0, 0.5, 3) == "3,000 rows read in 3s, now at b\\u001b.csv\x1b[K\r\x1b[K\r"


def test_a_short_load_shows_nothing():
    assert shown(0, 0.1, 0.2) == ""


def test_only_a_terminal_gets_progress(monkeypatch):
    source = Batches()
    assert with_progress(source) is source
    monkeypatch.setattr("sys.stderr", SimpleNamespace(isatty=lambda: True))
    assert isinstance(with_progress(source), WithProgress)
