"""The files that `replay` writes."""

import errno

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from monitor.errors import PriorwatchError
from monitor.outputs.openmetrics import PROMTOOL_FLAG
from monitor.outputs.saving import saving
from monitor.spelling import DAY, HOUR
from tests.deploy.test_stack import FLEET, MODEL, Viewer
from tests.support.programs import priorwatch, prometheus, tool
from tests.support.site import COUNTED, EVALUATION, NOW, ago, line, model

SETTINGS = {"columns": {"count": "n"}, "evaluation": EVALUATION, "segments": "line", "reference": {"learn": "7d"}}
ODD = 'a\\ "b" {c},ü'


def story(start=12):
    return COUNTED[:-1] + ",line\n" + line(start, 1, extra=",a") + line(1, 0, prevalence=0.012, extra=",a")


def backfill(site, *options, status=0, name="out.om"):
    return priorwatch("replay", "--config", site.config, "--openmetrics", site.folder / name, *options, status=status)


def samples(site):
    """By the library's parser, which refuses all that the format forbids."""
    families = text_string_to_metric_families((site.folder / "out.om").read_text("utf-8"))
    return [sample for family in families for sample in family.samples]


class Past(Viewer):
    """Looks at the last two days, at times that fall anywhere between the samples."""

    TIMES = range(NOW - 2 * DAY + 7, NOW, 433)

    def __init__(self, server, dashboard, **choices):
        # Only links need the runbook's address, and only a running daemon knows it.
        variables = [variable for variable in dashboard["templating"]["list"] if variable["name"] != "runbook"]
        super().__init__(server, dashboard | {"templating": {"list": variables}}, **choices)

    def run(self, target):
        span = {"start": self.TIMES[0], "end": self.TIMES[-1], "step": self.TIMES.step}
        return self._get("query_range", {"query": self.fill(target["expr"]), **span})["result"]


def test_prometheus_loads_it_and_the_dashboards_draw_it_without_holes(site, tmp_path):
    site.write("a.csv", story())
    site.configure({"models": [model(**SETTINGS), model(name=ODD, **SETTINGS)]})
    said = backfill(site, "--segments", "--last", "2d", "--label", "instance=box:1", "--label", "site=x").stderr
    assert PROMTOOL_FLAG in said
    tool("promtool", "tsdb", "create-blocks-from", "openmetrics", PROMTOOL_FLAG, "out.om", "tsdb", cwd=tmp_path)
    with prometheus(tmp_path, {}) as server:
        viewer = Past(server, MODEL, model="m", window="1d", **{"class": "defect"})
        assert [viewer.options[name] for name in ("job", "instance", "model", "segment")] == [
            ["priorwatch"],
            ["box:1"],
            [ODD, "m"],
            ["all", "line=a"],
        ]
        graphs = {panel["title"]: panel for panel in MODEL["panels"] if panel["type"] == "timeseries"}
        for title in ("Accuracy against the majority baseline", "Prevalence of $class", "Flagged per 100,000"):
            for target in graphs[title]["targets"]:
                assert [len(series["values"]) for series in viewer.run(target)] == [len(Past.TIMES)], target
        [prevalence] = viewer.run(graphs["Prevalence of $class"]["targets"][0])
        # Each value is from the hours that had ended by then.
        expected = [0.003 + 0.009 * max(0, (time - NOW + DAY) // HOUR) / 24 for time in Past.TIMES]
        assert [float(value) for _, value in prevalence["values"]] == pytest.approx(expected)
        assert Past(server, FLEET).verdicts("Verdicts over time", "model") == dict.fromkeys(
            ("m", ODD), "The prior moved"
        )


def test_its_last_samples_are_the_daemons_scrape(site):
    site.write("a.csv", story())
    site.configure(**SETTINGS)
    backfill(site, "--segments", "--last", "1h")

    def by_series(found):
        labelled = ((s, {k: v for k, v in s.labels.items() if k not in ("job", "instance")}) for s in found)
        return {(s.name.removeprefix("priorwatch_"), *sorted(labels.items())): s.value for s, labels in labelled}

    past, live = by_series(s for s in samples(site) if s.timestamp.sec == NOW), by_series(site.pull().samples)
    # The board adds these to a scrape.
    assert [past.pop(series) for series in list(past) if series[0] in ("model_info", "build_info")] == [1, 1]
    assert past == pytest.approx({series: live[series] for series in past})
    assert {dict(labels).get("alert", name) for name, *labels in live.keys() - past.keys()} == {
        *("source_up", "last_success_timestamp_seconds", "last_cycle_timestamp_seconds"),
        *("rows_read_total", "bad_scores_total", "rows_rejected_total", "source_down", "rows_rejected"),
    }


def test_it_keeps_to_its_span_and_leaves_the_unknown_out(site):
    site.write("a.csv", COUNTED[:-1] + ",line\n" + line(12, 5, extra=",a") + line(3, 0, extra=",a"))
    site.configure(**SETTINGS, windows=["1d"], alerts={"extra_labels": {"team": "q"}})
    backfill(site, "--last", "3d", "--every", "12h", "--until", ago(days=2))
    found = samples(site)
    assert {s.labels.get("segment") for s in found} == {None, "all"}
    assert {s.labels.get("team") for s in found if s.name == "priorwatch_alert"} == {"q"}

    def times(name):
        return [s.timestamp.sec - NOW for s in found if s.name == f"priorwatch_{name}"]

    assert times("model_up") == list(range(-5 * DAY, -2 * DAY + 1, 300))
    assert times("accuracy_ratio") == [*range(-5 * DAY, -4 * DAY, 300), *range(-60 * HOUR, -2 * DAY + 1, 300)]


@pytest.mark.parametrize(
    ("options", "name", "message"),
    [
        ((), "data/a.csv", "is no earlier output of this kind"),
        ((), "config.yaml", "is no earlier output of this kind"),
        ((), "link", "is no earlier output of this kind"),
        ((), "data", "is no earlier output of this kind"),
        ((), "gone/out.om", "no such file or directory; name a file in a folder"),
        (("--html", "{}/out.om"), "out.om", "give each its own file"),
        (("--html", "{}/data/a.csv"), "out.om", "is no earlier output of this kind"),
        (("--label", "window=1"), "out.om", "sets itself"),
        (("--label", "job"), "out.om", "write it as job=priorwatch"),
        (("--until", "2020-01-01", "--html", "{}/out.html"), "out.om", "change --last or --until"),
    ],
)
def test_a_refusal_changes_no_file(site, options, name, message):
    (site.folder / "link").symlink_to(site.write("a.csv", story(2)))
    site.configure(**SETTINGS)

    def files():
        return {path: path.read_bytes() for path in site.folder.rglob("*") if path.is_file()}

    before = files()
    assert message in backfill(site, *(option.format(site.folder) for option in options), name=name, status=2).stderr
    assert files() == before


def test_an_earlier_output_is_replaced_only_by_a_whole_one(site):
    site.write("a.csv", story(2))
    site.configure({"models": [model(**SETTINGS), model(name="gone", source={"path": "gone.csv"})]})
    out = site.write("./out.om", "# HELP priorwatch_old")
    assert "no file was written" in backfill(site, "--last", "1h", status=2).stderr
    assert out.read_text() == "# HELP priorwatch_old"
    backfill(site, "--last", "1h", "--model", "m")
    assert out.read_text().endswith("# EOF\n")


def test_a_full_disk_leaves_nothing_behind(tmp_path):
    def fill():
        with saving(tmp_path / "out", b"x") as file:
            file.write(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(PriorwatchError, match="out: no space left on device, so it was not written"):
        fill()
    assert list(tmp_path.iterdir()) == []
