import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration.worlds import START, Incident, World, simulate
from monitor.spelling import DAY, HOUR, format_time
from monitor.stats.episodes import find_episodes
from monitor.stats.findings import DRIFT_ALERTS
from monitor.stats.judge import Memory, Observed, judge
from tests.support.datasets import settings
from tests.support.programs import priorwatch
from tests.support.site import COUNTED, EVALUATION, NOW, ago, line


def replay(site, *options):
    return json.loads(priorwatch("replay", "--config", site.config, "--format", "json", *options).stdout)["episodes"]


def episodes_of(steps):
    """From (time, firing keys) for each step, to a sorted list of (key, start, end)."""
    episodes, running = [], {}
    for time, firing in steps:
        episodes += [(key, running.pop(key), time) for key in running.keys() - firing]
        running = dict.fromkeys(firing, time) | running
    return sorted([*episodes, *((key, start, None) for key, start in running.items())], key=str)


def test_replay_agrees_with_the_daemon_stepped_through_the_same_files(site):
    """Sixty days, with late labels from a second source, a prior shift, a recall drop and a silence."""
    rng, first = np.random.default_rng(3), NOW - 60 * DAY
    outcomes, labels = [], []
    for day in (*range(36), *range(42, 60)):
        defects, recall = (900 if 20 <= day < 24 else 300), (0.6 if day >= 50 else 0.92)
        expected = {("defect", "defect"): defects * recall, ("good", "defect"): defects * (1 - recall)}
        for cell, rows in (expected | {("defect", "good"): 4000, ("good", "good"): 96_000}).items():
            time = first + day * DAY + 12 * HOUR
            came = time + (2 * DAY if cell[1] == "defect" else HOUR)
            outcomes.append((time, f"{len(outcomes)},{format_time(time)},{cell[0]},{rng.poisson(rows)}\n"))
            labels.append((came, f"{len(labels)},{cell[1]},{format_time(came)}\n"))
    source = {"source": {"path": "labels/*"}}
    site.configure(bucket="1d", columns={"count": "n"}, labels=source, evaluation=EVALUATION)
    site.write("a.csv", "id,timestamp,predicted,n\n")
    site.write("labels/a.csv", "id,actual,labelled_at\n")
    site.now, steps = first, []
    while site.now < NOW:
        for name, rows in (("a.csv", outcomes), ("labels/a.csv", sorted(labels))):
            site.write(name, "".join(row for time, row in rows if site.now < time <= site.now + DAY), append=True)
        site.pull(DAY)
        steps.append((format_time(site.now), {alert.key for alert in site.snapshot.firing}))
    stepped = episodes_of(steps)
    assert {"accuracy_diverged", "recall_dropped", "outcomes_stale"} <= {key[0] for key, _, _ in stepped}
    found = replay(site, "--min-severity", "info")
    assert sorted((((e["alert"], e["segment"], e["class"]), e["start"], e["end"]) for e in found), key=str) == stepped


@pytest.mark.parametrize(
    ("world", "segments"),
    [(World(noise=0.15), 3), (World(delays=(0.1, 0.5)), 1), (World(coverage=(0.1, 1), mode="sampled"), 1)],
)
def test_skipping_steps_finds_what_judging_every_bucket_does(world, segments):
    incident = Incident(prior=4, specificity=0.9)
    run = simulate(4, world, reference_days=7, watch_days=9, incident=incident, during=(220, 250), segments=segments)
    history, policy, memory, steps = (
        run.history(),
        replace(run.policy, stale_after=1e9, labels_stale_after=1e9),
        Memory(),
        [],
    )
    for time in range(START + HOUR, START + 16 * DAY + 1, HOUR):
        snapshot, memory = judge("m", Observed(*history.at(time)), policy, memory, time)
        steps.append((time, {a.key for a in snapshot.firing if a.name in (*DRIFT_ALERTS, "flag_rate_shifted")}))
    found = find_episodes(history, policy, lambda alert: any(alert.name == key[0] for _, keys in steps for key in keys))
    assert {"flag_rate_shifted", "recall_dropped"} <= {alert.name for alert in found.episodes}
    assert sorted(((a.key, a.start, a.end) for a in found.episodes), key=str) == episodes_of(steps)


def test_replay_ignores_the_clock_and_retention_and_leaves_no_state(site):
    site.configure(columns={"count": "n"}, evaluation=EVALUATION, retention="2d")
    site.write("a.csv", COUNTED + line(400, 380) + line(380, 378, prevalence=0.006) + line(378, 370))
    [drift, diverged, flags] = replay(site)
    assert (drift["alert"], diverged["alert"], drift["class"]) == ("prior_drift", "accuracy_diverged", None)
    assert flags["alert"] == "flag_rate_shifted"
    assert ago(days=380) < drift["start"] <= ago(days=380, hours=-2) < ago(days=378) < drift["end"] < ago(days=377)
    text = priorwatch("replay", "--config", site.config).stdout
    assert "m: 3 episodes, 1 critical in 30 days" in text
    assert "CRITICAL accuracy_diverged, for 2" in text
    assert not (site.folder / "state").exists()
    assert "pick one of m" in priorwatch("replay", "--config", site.config, "--model", "x", status=2).stderr


def replayed(site, name):
    site.configure(**settings(name)[0] | {"segments": []})
    found = replay(site)
    return {
        alert: [e for e in found if e["alert"] == alert] for alert in ("prior_drift", "recall_dropped", "labels_biased")
    }


def test_soccer_is_quiet_until_play_resumes_without_crowds(site):
    found = replayed(site, "soccer_538")
    assert "2020-05" <= found["prior_drift"][0]["start"] < "2020-07"
    assert [(e["class"], e["start"][:4]) for e in found["recall_dropped"]] == [("home", "2020")]


def test_bank_marketing_ends_with_both_and_does_not_flap(site):
    for alert in ("prior_drift", "recall_dropped"):
        episodes = replayed(site, "bank_marketing")[alert]
        assert (len(episodes) <= 3, episodes[-1]["end"], episodes[-1]["start"][:4]) == (True, None, "2009")


def test_bursty_beijing_does_not_flap(site):
    assert [len(episodes) for episodes in replayed(site, "beijing_pm25").values()] == [2, 2, 0]


def test_ozone_prior_falls_and_secom_is_quiet(site):
    assert len(replayed(site, "ozone")["prior_drift"]) == 1
    assert not any(replayed(site, "secom").values())


def by_line(**lines):
    return (
        COUNTED[:-1]
        + ",line\n"
        + "".join(line(*days, extra=f",{name}", **rates) for name, spells in lines.items() for days, rates in spells)
    )


def described(site, alert, text):
    site.configure(columns={"count": "n"}, segments="line")
    site.write("a.csv", text)
    site.pull()
    return site.alert(alert).description


def test_a_change_in_the_mix_of_segments_is_called_that(site):
    worse = {"prevalence": 0.03, "recall": 0.5}
    text = by_line(a=[((20, 0), {})], b=[((20, 2), worse | {"per_hour": 2000}), ((2, 0), worse | {"per_hour": 50_000})])
    for alert in ("prior_drift", "recall_dropped"):
        description = described(site, alert, text)
        assert "the mix of segments changed" in description
        assert "line=b went from" in description
        assert "model got worse" not in description


def test_the_segment_behind_a_change_is_named_with_when_it_began(site):
    text = by_line(a=[((20, 0), {})], b=[((20, 0), {})], c=[((20, 2), {}), ((2, 0), {"prevalence": 0.012})])
    description = described(site, "prior_drift", text)
    assert "Since 2026-05-30 00:00 UTC" in description
    assert "Most of the change is in line=c (1.2%, usually 0.3%)." in description
