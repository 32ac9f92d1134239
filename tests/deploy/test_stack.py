"""The shipped scrape config, rules, routes and dashboards around a real daemon."""

import re
import time
from contextlib import contextmanager

import pytest

from generate.states import VERDICT_STATES
from monitor.spelling import HOUR
from tests.deploy.shipped import DASHBOARDS, DEPLOY, panels, routed, shipped
from tests.support.programs import daemon, eventually, get, prometheus, query, webhook
from tests.support.site import COUNTED, line

FLEET, MODEL = DASHBOARDS["priorwatch-fleet.json"], DASHBOARDS["priorwatch-model.json"]
#: Withheld while a recall has dropped.
PROVISIONAL = {("Provisional prevalence of $class", line) for line in ("live", "lower 95% limit", "upper 95% limit")}
NEED_SCORES_OR_COSTS = {
    *("Best threshold", "Its recall", "Its precision", "Its queue per 100,000"),
    *("Cost per outcome", "How well the scores rank"),
}


@contextmanager
def scraping(folder, process, manager=None):
    """Prometheus on the shipped config, with this test's addresses and a quicker beat."""
    config = shipped("prometheus/prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    for [section], server in ((config["scrape_configs"], process), (config["alerting"]["alertmanagers"], manager)):
        section["static_configs"] = [{"targets": [server.url.removeprefix("http://")] if server else []}]
    with prometheus(folder, config) as server:
        eventually(lambda: query(server, "count_over_time(priorwatch_model_up[1m]) >= 3"))
        yield server


class Viewer:
    """Fills in a dashboard's variables in order, as Grafana does, and runs its queries."""

    def __init__(self, server, dashboard, **choices):
        self.server, self.dashboard, self.options = server, dashboard, {}
        self.values = {"__range": "1d", "__rate_interval": "1m"}
        for variable in dashboard["templating"]["list"][1:]:
            name = variable["name"]
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", self.fill(variable["query"])).groups()
            found = self._get(f"label/{label}/values", {"match[]": series})
            self.options[name] = options = [value for value in found if re.search(variable["regex"][1:-1], value)]
            value = choices.get(name, variable.get("current", {}).get("value"))
            assert options, f"{name} has no options"
            assert name not in choices or value in options
            self.values[name] = variable.get("allValue") or (value if value in options else options[0])

    def fill(self, text):
        def value(found):
            plain, escaped = found.groups()
            return self.values[plain] if plain else re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", self.values[escaped])

        return re.sub(r"\$(\w+)|\$\{(\w+):regex\}", value, text)

    def _get(self, path, parameters):
        reply = get(f"{self.server.url}/api/v1/{path}", params=parameters)
        assert reply.is_success, reply.text
        return reply.json()["data"]

    def run(self, target):
        now, expression = time.time(), {"query": self.fill(target["expr"])}
        if target.get("instant"):
            return self._get("query", expression)["result"]
        return self._get("query_range", expression | {"start": now - 60, "end": now, "step": 1})["result"]

    def empty(self):
        """The queries that bring nothing, as (panel, legend or letter)."""
        return {
            (panel["title"], target["refId"] if target["legendFormat"] == "__auto" else target["legendFormat"])
            for panel in panels(self.dashboard)
            for target in panel["targets"]
            if not self.run(target)
        }

    def shown(self, title, index=0, labels=()):
        """The latest values of one query, by the values of `labels`."""
        [panel] = [panel for panel in panels(self.dashboard) if panel["title"] == title]
        return {
            "/".join(found["metric"].get(label, "") for label in labels): float(
                (found.get("value") or found["values"][-1])[1]
            )
            for found in self.run(panel["targets"][index])
        }

    def verdicts(self, title, label):
        return {name: VERDICT_STATES[int(code)][0] for name, code in self.shown(title, labels=[label]).items()}


def test_demo_fills_every_panel_and_pages_once_for_each_broken_model(tmp_path):
    with (
        daemon(tmp_path, "demo") as demo,
        routed(tmp_path, wait="3s") as (manager, sent),
        scraping(tmp_path, demo, manager) as server,
    ):
        fleet = Viewer(server, FLEET)
        assert fleet.empty() == set()
        assert fleet.verdicts("Models", "model") == {
            "solder": "Steady",
            "coating": "The prior moved",
            "weld": "The model got worse",
        }
        for model, withheld in (("solder", set()), ("coating", set()), ("weld", PROVISIONAL)):
            assert Viewer(server, MODEL, model=model, **{"class": "defect"}).empty() == withheld
        assert Viewer(server, MODEL, model="weld", segment="line=A").empty() == PROVISIONAL

        severities = fleet.shown("Firing alerts", labels=["model", "segment", "alert"])
        assert [severities[f"weld/{key}"] for key in ("all/below_baseline", "line=A/recall_dropped")] == [0, 1]
        assert severities["weld/all/recall_dropped"] == 2
        solder = Viewer(server, MODEL, model="solder", window="30d")
        for index in (0, 1):
            assert solder.shown("Flagged per 100,000", index) == {"": pytest.approx(4264, rel=0.02)}
        assert solder.shown("Precision", 3) == {"": pytest.approx(0.0647, rel=0.1)}

        eventually(lambda: len(sent("page")) >= 2)
        [coating], [weld] = sorted(sent("page"), key=lambda alerts: alerts[0]["labels"]["model"])
        assert coating["labels"]["alertname"] == "PriorwatchAccuracyDiverged"
        assert re.search(r"defect is 1\.\d+% .* reported accuracy is 94%", coating["annotations"]["description"])
        assert re.search(r"The best threshold is 0\.\d+: recall 9", coating["annotations"]["description"])
        assert re.search(r"recall of defect is [67]\d", weld["annotations"]["description"])
        assert weld["annotations"]["runbook_url"] == f"{demo.url}/runbook#recall_dropped"
        assert sent("ticket") == []
        for alert in get(f"{server.url}/api/v1/alerts").json()["data"]["alerts"]:
            assert not re.search("unknown|error|no figures|%!", alert["annotations"]["description"])

        demo.terminate()
        eventually(lambda: set(fleet.verdicts("Models", "model").values()) == {"Not reporting"})
        assert solder.shown("Live") == {}
        assert fleet.shown("Daemons") == {"": 0}
        eventually(lambda: query(server, "count_over_time((up == 0)[1m:1s]) >= 3"))
        assert len(query(server, 'ALERTS{severity="critical", alertstate="firing"}')) == 2


def test_odd_names_stay_text_and_rules_label_alerts_as_pushes_do(site, tmp_path):
    name, defect, place = 'a "b" \\d+ {{.}} $x %s', "(de|fe)ct's.*", 'C:\\[x] "y"'
    now, cell = int(time.time()) // HOUR * HOUR, ',"C:\\[x] ""y"""'
    rows = line(25, 3, now=now, extra=cell) + line(3, 0, prevalence=0.006, recall=0.7, now=now, extra=cell)
    rows += line(3, 0, now=now, extra=",`")
    site.write("line.csv", COUNTED.replace("\n", ",at\n") + rows.replace("defect", defect))
    counts = {defect: {defect: 276, "good": 24}, "good": {defect: 12, "good": 288}}
    settings = {
        "name": name,
        "classes": ["good", defect],
        "positive": defect,
        "columns": {"count": "n"},
        "segments": ["at"],
        "windows": ["36h", "2w"],
        "segment_windows": ["48h"],
        "evaluation": {"counts": counts},
        "alerts": {"extra_labels": {"team": "quality"}},
    }
    # The pushes are recorded but refused, so the rules do not stand down.
    with webhook() as hook:
        hook.status = 503
        site.configure({"alertmanager": {"urls": hook.url}}, **settings)
        with daemon(tmp_path, "run", "--config", site.config) as process, scraping(tmp_path, process) as server:
            raised = eventually(lambda: get(f"{server.url}/api/v1/alerts").json()["data"]["alerts"])
            viewer = Viewer(server, MODEL, model=name, segment=f"at={place}", **{"class": defect})
            whole = Viewer(server, MODEL, model=name, **{"class": defect})
            assert {title for title, _ in whole.empty() - PROVISIONAL} == NEED_SCORES_OR_COSTS
            # The segments' window is not one of the whole model's.
            assert viewer.empty() - whole.empty() == {("Predicted as $class", "live")}
            assert viewer.options["segment"] == ["all", f"at={place}"]
            assert viewer.shown("Recall of $class") == {"": pytest.approx(0.7)}

    def identities(alerts):
        return sorted(
            sorted(a["labels"].items()) for a in alerts if a["labels"]["severity"] != "info" and "model" in a["labels"]
        )

    assert identities(raised) == identities(hook.bodies[-1])
    wanted = {"alertname": "PriorwatchRecallDropped", "segment": f"at={place}", "class": defect, "team": "quality"}
    [dropped] = [alert["annotations"] for alert in raised if wanted.items() <= alert["labels"].items()]
    assert dropped["description"].startswith(f"Over 48h, the recall of {defect} is 70% (")
    assert dropped["summary"] == f"{name} (at={place}): the recall of a class fell"
