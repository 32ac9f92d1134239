"""A clock that jumps, and comes back."""

import signal
from datetime import UTC, datetime, timedelta
from queue import SimpleQueue

import pytest

from monitor.config.load import load_config
from monitor.cycle import Clock
from monitor.daemon import Daemon
from monitor.spelling import DAY, HOUR, parse_time
from tests.support.network import api
from tests.support.programs import webhook
from tests.support.site import COUNTED, EVALUATION, HEADER, NOW, ago, line, rows

YEAR = 365 * DAY
DRIFTING = COUNTED + line(20, 1) + line(1, 0, prevalence=0.006)


def test_a_jump_ahead_purges_nothing_and_late_labels_still_find_their_rows(site, caplog):
    site.write("a.csv", HEADER + rows(range(10), actual=""))
    site.pull()
    site.pull(10 * YEAR)
    assert "the clock is 3650d past the last pass, at 2026-06-01T00:00:00Z" in caplog.text
    site.restart()
    site.pull(2 * DAY)
    site.now = NOW + HOUR
    site.write("b.csv", HEADER + rows(range(10)))
    metrics = site.pull()
    assert (metrics.cells(), metrics.rejected()) == ({("good", "good"): 10}, {})


def test_a_long_pause_is_believed_after_a_week(site):
    site.write("a.csv", HEADER + rows(range(10)))
    for after in (0, YEAR, 4 * DAY, 4 * DAY):
        site.pull(after)
    site.write("b.csv", HEADER + rows([3]))
    assert site.pull().rejected() == {"purged": 1}


def test_what_began_while_the_clock_ran_ahead_ends_when_it_returns_and_ages_as_usual(site):
    site.configure(retention="5d")
    site.write("a.csv", HEADER + rows([0], time=ago(2)))
    site.pull()
    site.write("b.csv", HEADER + rows([1], time=ago(1)) + rows(range(2, 30), actual="god"))
    assert site.pull(YEAR).firing() == {"outcomes_stale", "rows_rejected"}
    site.now = NOW + HOUR
    site.pull()
    assert [alert.end for alert in site.snapshot.alerts if alert.name == "outcomes_stale"] == [site.now]
    assert site.pull(HOUR).firing() == set()
    for _ in range(3):
        site.pull(6 * DAY)
    site.write("c.csv", HEADER + rows([1], time=ago(1)))
    assert site.pull().rejected() == {"unknown_label": 28, "purged": 1}


def test_a_jump_back_resolves_no_drift_alert(site):
    site.configure(columns={"count": "n"}, evaluation=EVALUATION)
    site.write("a.csv", DRIFTING)
    for after in (0, -3 * DAY, HOUR, HOUR, 3 * DAY - HOUR):
        assert site.pull(after).firing() >= {"prior_drift", "accuracy_diverged"}


def test_after_a_jump_back_the_pushed_alerts_have_not_lapsed(site):
    site.write("a.csv", DRIFTING)
    with webhook() as hook:
        site.configure({"alertmanager": {"urls": hook.url}}, columns={"count": "n"}, evaluation=EVALUATION)
        with Daemon(lambda: load_config(site.config), Clock(lambda: site.now)) as daemon:
            site.now -= 2 * HOUR
            daemon.once()
    assert min(parse_time(alert["endsAt"]).timestamp() for alert in hook.bodies[0]) > NOW


def test_jobs_that_a_jump_back_left_in_the_far_future_are_scheduled_again(site):
    signals, tomorrow = SimpleQueue(), datetime.now(UTC) + timedelta(days=1)
    with Daemon(lambda: load_config(site.config), Clock(lambda: NOW)) as daemon:
        daemon.start("127.0.0.1:0")
        scheduler = daemon._scheduler

        def jump():
            for job in scheduler.get_jobs():
                job.modify(next_run_time=tomorrow)
            signals.put(signal.SIGTERM)

        daemon.wait(signals, jump)
        assert [job.next_run_time < tomorrow for job in scheduler.get_jobs()] == [True, True]


@pytest.mark.parametrize("answer", [(429, {"Retry-After": "3600"}, b""), []])
def test_a_feed_is_read_again_once_the_clock_returns(site, answer):
    with api() as server:
        site.configure(source={"kind": "http", "url": server.url, "since_param": "since", "cursor": "timestamp"})
        ahead = {"id": 0, "timestamp": ago(days=-400), "predicted": "good"}
        server.answer = lambda _: answer or [ahead]
        site.pull(YEAR)
        record = {"id": 1, "timestamp": ago(1), "predicted": "good"}
        server.answer = lambda request: [record] if request.query.get("since", "") < record["timestamp"] else []
        assert site.pull(-YEAR).rows() == 1
