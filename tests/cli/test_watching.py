import json
import os
import signal
import subprocess
from pathlib import Path

from monitor import __version__
from tests.support.metrics import Metrics
from tests.support.programs import daemon, eventually, get, priorwatch, program
from tests.support.site import COUNTED, EVALUATION, HEADER, ago, line, model, rows

GOLDEN = Path(__file__).with_name("golden.prom")
VARYING = ("cycle_duration_seconds", "build_info", "reload_success_timestamp")


def once(site, status=0, at=None):
    return priorwatch("run", "--config", site.config, "--once", "--at", at or ago(), status=status)


def scrape(process):
    return Metrics(get(f"{process.url}/metrics").text)


def test_version():
    assert priorwatch("--version").stdout == f"priorwatch {__version__}\n"


def test_the_scrape_is_the_golden_one(site):
    """Refresh the file with PRIORWATCH_UPDATE_GOLDEN=1."""
    site.configure(columns={"count": "n"}, evaluation=EVALUATION, segments=["line"], windows=["7d"])
    site.write("a.csv", COUNTED[:-1] + ",line\n" + line(20, 1, extra=",a") + line(1, 0, prevalence=0.006, extra=",a"))
    text = once(site).stdout
    text = "".join(row for row in text.splitlines(keepends=True) if not any(name in row for name in VARYING))
    if os.environ.get("PRIORWATCH_UPDATE_GOLDEN"):
        GOLDEN.write_text(text)

    def rounded(scraped):
        return [(s.name, s.labels, round(s.value, 9)) for s in Metrics(scraped).samples]

    assert rounded(text) == rounded(GOLDEN.read_text())


def test_promtool_accepts_the_golden_scrape():
    done = subprocess.run([program("promtool"), "check", "metrics"], input=GOLDEN.read_bytes(), capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")
    series = [(s.name, *sorted(s.labels.items())) for s in Metrics(GOLDEN.read_text()).samples]
    assert len(series) == len(set(series)) > 100


def test_one_failing_model_stops_no_other(site):
    site.write("a.csv", HEADER + rows(range(5)))
    site.configure({"models": [model(name="gone", source={"path": "nowhere.csv"}), model(name="../ok")]})
    done = once(site, status=1)
    metrics = Metrics(done.stdout)
    assert (metrics("source_up", model="gone"), metrics.rows(model="../ok")) == (0, 5)
    assert "nowhere.csv: no such file" in done.stderr
    assert not list(site.folder.glob("*.duckdb"))


def test_a_look_at_another_time_leaves_the_present_alerts_alone(site):
    site.configure(columns={"count": "n"})
    site.write("a.csv", COUNTED + line(20, 1) + line(1, 0, prevalence=0.006))
    assert site.pull().verdict() == "prior_moved"
    started = site.alert("prior_drift").start
    site.restart()
    assert Metrics(once(site, at=ago(days=2)).stdout).verdict() == "steady"
    assert "outcomes_stale" in Metrics(once(site, at="2150-01-01").stdout).firing()
    assert "outcomes_stale" not in site.pull(60).firing()
    assert "outcomes_stale" not in {alert.name for alert in site.snapshot.alerts}
    assert site.alert("prior_drift").start == started


def test_check_says_what_it_understood_and_leaves_no_state(site):
    site.configure(segments=["line"], evaluation=EVALUATION)
    site.write("a.csv", HEADER.replace("actual", "Actual") + rows(range(5)) + rows([5], actual="defekt"))
    said = priorwatch("check", "--config", site.config, "--at", "2027-01-01").stdout
    for words in (
        "reported accuracy 94% at 50% defect",
        "read 6 rows in 1 file",
        "actual from Actual",
        'a.csv line 7: actual "defekt"',
        "the segment column line is missing",
        "the data runs from 2026-05-31 to 2026-05-31",
    ):
        assert words in said
    assert not (site.folder / "state").exists()


def test_check_fails_when_no_label_matches_and_lists_the_values(site):
    site.write("a.csv", HEADER + rows(range(9), "OK", "OK") + rows([9], "NOK", "NOK"))
    said = priorwatch("check", "--config", site.config, status=2).stderr
    assert "every row is rejected" in said
    assert '"OK"' in said
    assert '"NOK"' in said


def test_reload_takes_a_good_config_and_keeps_the_old_one_for_a_bad(site, tmp_path):
    site.write("a.csv", HEADER + rows(range(5)))
    with daemon(tmp_path, "run", "--config", site.config, "--at", ago(), "--log-format", "json") as process:
        assert get(f"{process.url}/-/healthy").is_success
        assert get(f"{process.url}/api/v1/status").json()["models"][0]["windows"]["1d"]["accuracy"] == 1
        assert "in use by another priorwatch" in once(site, status=1).stderr
        assert "is valid" in priorwatch("check", "--config", site.config).stdout

        def reload(succeeds, **settings):
            site.configure(**settings)
            process.send_signal(signal.SIGHUP)
            eventually(lambda: scrape(process)("config_last_reload_successful") == succeeds)

        for bad in ({"windws": ["2d"]}, {"bucket": "1d"}):
            reload(0, **bad)
            assert scrape(process).rows() == 5
            reload(1, windows=["30d", "2d"])
        eventually(lambda: scrape(process).rows(window="2d") == 5)
        site.configure(name="renamed")
        process.send_signal(signal.SIGHUP)
        eventually(lambda: {s.labels["model"] for s in scrape(process).all("outcomes")} == {"renamed"})
    assert process.returncode == 0
    messages = [json.loads(row)["message"] for row in process.log.read_text().splitlines()]
    assert any("did you mean windows?" in message for message in messages)


def test_the_demo_tells_its_story_and_keeps_producing(tmp_path):
    with daemon(tmp_path, "demo") as process:
        metrics = scrape(process)
        verdicts = {name: metrics.verdict(model=name) for name in ("solder", "coating", "weld")}
        assert verdicts == {"solder": "steady", "coating": "prior_moved", "weld": "model_worse"}
        before = metrics("rows_read_total", model="solder")
        eventually(lambda: scrape(process)("rows_read_total", model="solder") > before)
    assert process.returncode == 0
    assert process.url in process.log.read_text()
    assert "CRITICAL accuracy_diverged" in process.log.read_text()
