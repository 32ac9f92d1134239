import logging

import pytest

from monitor.config.load import load_config
from monitor.cycle import Clock
from monitor.daemon import Daemon
from monitor.spelling import parse_time
from tests.support.metrics import Metrics
from tests.support.programs import free_address, webhook
from tests.support.site import COUNTED, EVALUATION, NOW, line


@pytest.fixture
def push(site):
    site.write("a.csv", COUNTED[:-1] + ",line\n" + line(20, 1, extra=",a") + line(1, 0, recall=0.5, extra=",a"))

    def run(**alertmanager):
        site.configure({"alertmanager": alertmanager}, columns={"count": "n"}, evaluation=EVALUATION, segments="line")
        with Daemon(lambda: load_config(site.config), Clock(lambda: NOW)) as daemon:
            return daemon.once(), Metrics(daemon.board.metrics())

    return run


def test_every_replica_gets_the_alerts_and_a_segment_only_warns(push):
    with webhook() as first, webhook() as second:
        faults, metrics = push(urls=[first.url, f"http://{free_address()}", f"{second.url}/am/"], bearer_token="t0ken")
    assert (first.paths, second.paths) == (["/api/v2/alerts"], ["/am/api/v2/alerts"])
    assert (first.bodies, first.headers[0]["Authorization"]) == (second.bodies, "Bearer t0ken")
    [alerts] = first.bodies
    assert {tuple(a["labels"][key] for key in ("alertname", "class", "segment", "severity")) for a in alerts} == {
        ("PriorwatchRecallDropped", "defect", "all", "critical"),
        ("PriorwatchRecallDropped", "defect", "line=a", "warning"),
    }
    assert [parse_time(alerts[0][key]).timestamp() for key in ("startsAt", "endsAt")] == [NOW, NOW + 900]
    assert (faults, metrics("alertmanager_push_failures_total")) == ([], 1)
    assert metrics("alertmanager_last_success_timestamp_seconds") == NOW


def test_info_findings_are_pushed_only_on_request(push):
    with webhook() as hook:
        push(urls=[hook.url], min_severity="info")
    assert "PriorwatchBelowBaseline" in {alert["labels"]["alertname"] for alert in hook.bodies[0]}


def test_a_refused_push_is_no_success_and_shows_no_secret(push, caplog):
    caplog.set_level(logging.DEBUG, "monitor")
    with webhook() as hook:
        hook.status = 404
        faults, metrics = push(urls=[hook.url.replace("//", "//user:hunter2@") + "/?token=hunter2"])
    assert (len(faults), metrics("alertmanager_last_success_timestamp_seconds")) == (1, None)
    assert "answered 404" in caplog.text
    assert "hunter2" not in caplog.text + metrics.text
