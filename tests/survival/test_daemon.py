"""The running daemon, while its config and its neighbours change."""

import itertools
import json
import logging
import threading

from monitor.config.load import load_config
from monitor.cycle import Clock
from monitor.daemon import Daemon
from monitor.spelling import DAY
from tests.support.metrics import Metrics
from tests.support.network import relay
from tests.support.programs import eventually, get, prometheus, query, webhook
from tests.support.site import COUNTED, EVALUATION, HEADER, NOW, ago, line, model, rows


def running(site):
    return Daemon(lambda: load_config(site.config), Clock(lambda: NOW))


def test_alerts_reach_an_alertmanager_that_returns_with_their_first_start(site, caplog, monkeypatch):
    monkeypatch.setattr("monitor.daemon._RESEND_EVERY", 0.1)
    caplog.set_level(logging.INFO, "monitor")
    site.write("a.csv", COUNTED + line(20, 1) + line(1, 0, prevalence=0.006))
    with webhook() as hook, relay(hook.server_port) as network:
        network.fault = "down"
        root = {"alertmanager": {"urls": f"http://127.0.0.1:{network.port}"}}
        site.configure(root, columns={"count": "n"}, evaluation=EVALUATION)
        with running(site) as daemon:
            daemon.start("127.0.0.1:0")
            eventually(lambda: daemon.board.ready and "check alertmanager.urls. Trying again" in caplog.text)
            assert Metrics(daemon.board.metrics())("alertmanager_last_success_timestamp_seconds") is None
            network.fault = None
            eventually(lambda: "takes alerts again" in caplog.text)
    starts = {alert["labels"]["alertname"]: alert["startsAt"] for alert in hook.bodies[0]}
    assert starts["PriorwatchAccuracyDiverged"] == "2026-06-01T00:00:00+00:00"


def test_reloads_under_load_lose_nothing_and_every_scrape_is_answered(site, caplog):
    """Each other config has the files read again, and adds or removes a model."""
    plain = [model()]
    configs = [plain, [model(segments="predicted"), model(name="extra")], [model(bucket="nonsense")]]
    site.configure({"interval": "50ms"})
    done, scraped = threading.Event(), []
    with running(site) as daemon:
        url = daemon.start("127.0.0.1:0")

        def scrape():
            while not done.wait(0.05):
                scraped.append(get(f"{url}/metrics"))

        scraper = threading.Thread(target=scrape)
        scraper.start()
        try:
            for part, models in zip(range(16), itertools.cycle(configs)):
                keyless = "".join(f",{ago(seconds=part * 100 + n + 1)},good,good\n" for n in range(100))
                site.write(f"{part}.tmp", HEADER + keyless + rows(range(part * 900, part * 900 + 900))).rename(
                    site.folder / f"data/{part}.csv"
                )
                site.config.write_text(json.dumps({"interval": "50ms", "models": models}))
                assert (daemon.reload() is None) == (models is not configs[2])
                done.wait(0.02 * (part % 5))
            eventually(lambda: Metrics(daemon.board.metrics()).rows(model="m") >= 16_000)
        finally:
            done.set()
            scraper.join()
    totals = [Metrics(answer.raise_for_status().text).rows(model="m") for answer in scraped]
    assert totals == sorted(totals)
    assert site.pull().rows() == 16_000
    assert {record.message[:13] for record in caplog.records if record.levelname == "ERROR"} == {"reload failed"}


def test_an_id_column_named_as_a_segment_makes_a_bounded_scrape(site, tmp_path):
    site.configure(segments="id")
    for day in range(4):
        site.write(f"{day}.csv", HEADER + rows(range(day * 30_000, (day + 1) * 30_000), time=ago(1, days=3 - day)))
        site.now = NOW - (3 - day) * DAY
        metrics = site.pull()
    segments = {sample.labels["segment"] for sample in metrics.all("outcomes")}
    assert (len(segments), metrics.rows(), metrics.rows(segment="id=(other)", window="7d")) == (102, 120_000, 119_900)
    site.restart()
    with running(site) as daemon:
        target = daemon.start("127.0.0.1:0").removeprefix("http://")
        eventually(lambda: daemon.board.ready)
        job = {"job_name": "p", "scrape_interval": "1s", "static_configs": [{"targets": [target]}]}
        with prometheus(tmp_path, {"scrape_configs": [job]}) as server:
            [samples] = eventually(lambda: query(server, "scrape_samples_scraped > 0"))
    assert int(samples["value"][1]) < 6000
