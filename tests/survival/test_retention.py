"""What is let go of with time, and what must not be."""

from contextlib import ExitStack
from typing import NamedTuple

import duckdb
import pytest

from monitor.counting import jumps, retention
from monitor.counting.vocabulary import ALL
from monitor.spelling import DAY, HOUR
from tests.support.site import EVALUATION, HEADER, NOW, Site, ago, line, rows

KEYLESS = "timestamp,predicted,actual\n" + f"{ago(2)},good,good\n{ago(1)},good,defect\n"


def stored(site, query):
    site.restart()
    with duckdb.connect(site.folder / "state/m.duckdb", read_only=True) as db:
        return db.execute(query).fetchall()


def test_a_file_that_is_long_gone_is_forgotten_and_still_never_counts_twice(site):
    site.configure(retention="5d")
    files = [site.write("a.csv", KEYLESS), site.write("b.csv", HEADER + rows([1]))]
    site.write("stays.csv", HEADER + rows([2]))
    site.pull()
    for file in files:
        file.unlink()
    site.pull(DAY)
    assert stored(site, "SELECT count(*) FROM cursors") == [(3,)]
    site.pull(6 * DAY)
    assert stored(site, "SELECT parse_filename(key), (SELECT count(*) FROM editions) FROM cursors") == [
        ("stays.csv", 1)
    ]
    site.write("a.csv", KEYLESS)
    site.write("c.csv", HEADER + rows([1]))
    metrics = site.pull()
    assert (metrics.rows(), metrics.rejected()) == (4, {"purged": 3})


def test_a_file_is_remembered_while_any_of_its_rows_is_kept(site):
    site.configure(retention="5d")
    text = KEYLESS + f"{ago(days=-6)},good,good\n"
    file = site.write("a.csv", text)
    site.pull()
    file.unlink()
    site.pull(DAY)
    site.pull(6 * DAY)
    site.restart()
    site.write("again.csv", text)
    assert site.pull().rows() == 3


def test_a_file_that_was_gone_during_a_change_of_config_is_still_known(site):
    file = site.write("a.csv", KEYLESS)
    site.pull()
    file.unlink()
    site.configure(segments=["predicted"])
    site.pull()
    site.write("again.csv", KEYLESS)
    assert [site.pull().rows() for _ in range(2)] == [2, 2]


def test_a_file_that_comes_back_is_not_forgotten(site):
    site.configure(retention="5d")
    site.write("a.csv", KEYLESS)
    site.pull()
    (site.folder / "data").rename(site.folder / "away")
    (site.folder / "data").mkdir()
    site.pull(HOUR)
    (site.folder / "away").replace(site.folder / "data")
    for after in (HOUR, 6 * DAY):
        site.pull(after)
    site.restart()
    assert site.pull().rejected() == {}


def test_the_sums_are_rewritten_only_once_they_have_grown(site, monkeypatch):
    monkeypatch.setattr(retention, "_SLACK", 5)
    compactions = "SELECT count(*) FROM notes WHERE name = 'compactions'"
    site.write("a.csv", HEADER + "".join(rows([hour], time=ago(hour)) for hour in range(1, 9)))
    for after in (0, HOUR):
        site.pull(after)
    assert stored(site, compactions) == [(0,)]
    site.write("b.csv", HEADER + "".join(rows([hour], actual="defect", time=ago(hour)) for hour in range(1, 9)))
    site.pull(HOUR)
    assert stored(site, f"{compactions} UNION ALL SELECT count(*) FROM counts") == [(1,), (8,)]
    assert site.pull().cells() == {("defect", "good"): 8}


def test_dropping_old_sums_changes_no_metric(site, monkeypatch):
    """Segment b begins late, so it has a reference period of its own, and c is too thin ever to finish learning."""
    settings = {"columns": {"count": "n"}, "evaluation": EVALUATION, "segments": "line", "retention": "2d"}
    site.configure(bucket="1h", **settings)
    text = line(500, 480, prevalence=0.004, extra=",a,0.5") + line(480, 0, extra=",a,0.5")
    text += line(450, 430, prevalence=0.005, extra=",b,0.5") + line(430, 0, extra=",b,0.5")
    text += "".join(f"{ago(days=day)},good,good,5,c,0.5\n" for day in range(420, 0, -10))
    text += f"{ago(days=415)},good,defect,1,c,0.5\n"
    site.write("a.csv", "timestamp,predicted,actual,n,line,score\n" + text + f"{ago(1)},good,god,1,a,0.5\n")
    site.pull()
    monkeypatch.setattr(retention, "_GROWTH", 0)
    monkeypatch.setattr(retention, "_SLACK", 0)
    before = site.pull(3 * DAY)
    site.restart()
    assert site.pull().text == before.text
    days = f"""SELECT coalesce(value, 'all'), count(DISTINCT bucket // {DAY}) FROM counts
        LEFT JOIN segments ON id = segment GROUP BY 1"""
    # A bucket's margin reaches into one more day. The whole model keeps the 7 older days that c needs.
    assert dict(stored(site, days)) == {"all": 14 + 14 + 7 + 366, "a": 14 + 31, "b": 14 + 31, "c": 43}
    assert stored(site, f"SELECT count(DISTINCT bucket // {DAY}) FROM scores") == [(14 + 31,)]
    assert stored(site, f"SELECT ({NOW} - min(day)) // {DAY} FROM delays") == [(366,)]
    assert stored(site, "SELECT DISTINCT hour FROM intake") == [(0,)]


def days_of(first, last, labels):
    """Four buckets a day, whose rows differ from day to day. `labels` says which cells get theirs."""
    text = ""
    for day in range(first, last, -1):
        cells = {("defect", "defect"): 40 + day % 5, ("good", "defect"): 4 + day % 3}
        cells |= {("defect", "good"): 400 + day % 7, ("good", "good"): 9000 + day % 11}
        for hour, segment in ((0, "a"), (6, "b"), (12, "a"), (18, "b")):
            for (predicted, actual), n in cells.items():
                score = (predicted == "defect") / 2 + (actual == "defect") / 5 + (day + hour) % 9 / 50
                start = f"{ago(-hour, day)},{predicted}"
                given = round(n * labels(predicted, actual))
                parts = [(actual, given), ("", n - given)] if labels is not no_defects else [("good", n)]
                text += "".join(f"{start},{label},{n},{segment},{score:.2f}\n" for label, n in parts if n)
    return "timestamp,predicted,actual,n,line,score\n" + text


def every(predicted, actual):
    return 1


def none(predicted, actual):
    return 0


def positives(predicted, actual):
    return actual == "defect"


def reviewed(predicted, actual):
    return 1 if predicted == "defect" else 0.25


def no_defects(predicted, actual):
    return 1


@pytest.fixture
def twins(tmp_path, monkeypatch):
    """Two sites that are given the same. The second drops old sums at every chance, and the first never."""
    monkeypatch.setattr(retention, "_GROWTH", 0)
    monkeypatch.setattr(retention, "_SLACK", 0)
    monkeypatch.setattr(jumps, "DOUBT", 1000 * DAY)
    needs = retention._needs
    monkeypatch.setattr(retention, "_needs", lambda *given: needs(*given) if given[1].retention == 2 * DAY else None)
    with ExitStack() as stack:
        for name in "ab":
            (tmp_path / name).mkdir()
        yield Twins(*(stack.enter_context(Site(tmp_path / name)) for name in "ab"))


class Twins(NamedTuple):
    whole: Site
    pruned: Site

    def configure(self, **labels):
        settings = {"columns": {"count": "n"}, "segments": "line", "bucket": "6h", "labels": labels}
        for site, kept in zip(self, ("49h", "2d"), strict=True):
            site.configure(retention=kept, **settings)

    def live(self, first, last, labels):
        """Those days' rows come, and are then purged. Returns what the pruned ledger has left, in buckets."""
        for site in self:
            site.write(f"{first}.csv", days_of(first, last, labels))
            site.now = NOW - last * DAY
            site.pull()
            site.pull(3 * DAY)
        self.agree()
        whole = f"segment = {ALL}"
        tables = (f"counts WHERE {whole}", f"counts WHERE NOT {whole}", "scores")
        return [stored(self.pruned, f"SELECT count(DISTINCT bucket) FROM {table}")[0][0] for table in tables]

    def agree(self):
        for site in self:
            site.restart()
        whole, pruned = (site.pull().text.splitlines() for site in self)
        assert pruned == whole
        assert self.pruned.snapshot.alerts == self.whole.snapshot.alerts


@pytest.mark.parametrize(
    ("before", "labels", "maturity", "remedy"),
    [
        (none, none, None, None),
        (every, none, None, None),
        (every, none, "1d", None),
        (every, reviewed, "1d", None),
        (positives, positives, None, None),
        (positives, positives, None, "positives_only"),
        (reviewed, reviewed, "1d", "sampled"),
    ],
)
def test_sums_level_off_under_missing_or_biased_labels_and_no_figure_changes(twins, before, labels, maturity, remedy):
    twins.configure(maturity=maturity)
    twins.live(1200, 1000, before)
    sizes = [twins.live(first, last, labels) for first, last in ((996, 400), (396, 30))]
    assert all(later <= earlier for earlier, later in zip(*sizes, strict=True)), sizes
    assert max(sizes[1]) < 4 * 600
    assert (twins.pruned.snapshot.figures.bias is None) == (labels is none)
    if remedy:
        twins.configure(maturity="1d", mode=remedy)
        twins.agree()
    else:
        twins.live(26, 0, every)
        twins.live(-4, -20, every)
    figures = twins.pruned.snapshot.figures
    assert (figures.bias, figures.reference.learning.any()) == (None, False)


def test_scores_level_off_while_a_class_is_too_rare_to_learn_and_still_serve_the_reference(twins):
    twins.configure()
    sizes = [twins.live(first, last, no_defects)[2] for first, last in ((300, 200), (196, 30))]
    assert twins.pruned.snapshot.figures.reference.learning[0]
    assert sizes[0] == sizes[1] < 4 * 50
    twins.live(26, 0, every)
    assert len(twins.pruned.snapshot.figures.reference.recall_rows.by_bucket()[0]) > 4 * 260
