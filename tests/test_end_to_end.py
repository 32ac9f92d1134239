"""The main job, with the real daemon between a real Prometheus and a real Alertmanager."""

import time

import pytest

from monitor.spelling import HOUR
from tests.support.programs import alertmanager, daemon, eventually, get, prometheus, query, webhook
from tests.support.site import COUNTED, EVALUATION, line


def test_prior_shift_pages_once_survives_a_restart_and_resolves(site, tmp_path):
    now = int(time.time()) // HOUR * HOUR
    site.write("line.csv", COUNTED + line(25, 6, now=now))
    with webhook() as hook:
        route = {"receiver": "hook", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receivers = [{"name": "hook", "webhook_configs": [{"url": hook.url}]}]

        def heard(name):
            return [a for body in hook.bodies for a in body["alerts"] if a["labels"]["alertname"] == name]

        with alertmanager(tmp_path, {"route": route, "receivers": receivers}) as manager:
            root = {"interval": "1s", "alertmanager": {"urls": [manager.url], "external_labels": {"site": "x"}}}
            alerts = {"stale_after": "30d", "extra_labels": {"team": "quality"}}
            site.configure(root, columns={"count": "n"}, evaluation=EVALUATION, alerts=alerts)
            command = ("run", "--config", site.config)
            with daemon(tmp_path, *command) as first:
                address = first.url.removeprefix("http://")
                scrape = {"job_name": "p", "scrape_interval": "1s", "static_configs": [{"targets": [address]}]}
                with prometheus(tmp_path, {"scrape_configs": [scrape]}) as server:
                    [accuracy] = eventually(lambda: query(server, 'priorwatch_accuracy_ratio{window="30d"}'))
                    assert float(accuracy["value"][1]) == pytest.approx(0.95988, abs=1e-12)
                    eventually(lambda: query(server, "priorwatch_alertmanager_last_success_timestamp_seconds"))
                    assert hook.bodies == []

                    site.write("line.csv", line(6, 4, prevalence=0.006, now=now), append=True)
                    [page] = eventually(lambda: heard("PriorwatchAccuracyDiverged"))
                    eventually(lambda: query(server, 'priorwatch_verdict{verdict="prior_moved"} == 1'))
            assert first.returncode == 0
            assert page["labels"] == {
                "alertname": "PriorwatchAccuracyDiverged",
                "model": "m",
                "segment": "all",
                "severity": "critical",
                "site": "x",
                "team": "quality",
            }
            for figure in ("0.6% (usually 0.3%)", "94%", "95.98%", "99.4%", "4,528 per 100,000", "usually 4,264"):
                assert figure in page["annotations"]["description"]

            def held():
                found = get(f"{manager.url}/api/v2/alerts").json()
                return [a for a in found if a["labels"] == page["labels"]]

            [before] = held()
            with daemon(tmp_path, *command, address=address):
                eventually(lambda: held()[0]["updatedAt"] != before["updatedAt"])
                assert held()[0]["startsAt"] == before["startsAt"]
                site.write("line.csv", line(4, 0, now=now), append=True)
                eventually(lambda: len(heard("PriorwatchAccuracyDiverged")) > 1)
            assert [a["status"] for a in heard("PriorwatchAccuracyDiverged")] == ["firing", "resolved"]
            assert heard("PriorwatchPriorDrift")
            assert not heard("PriorwatchRecallDropped")
