"""The shipped routes and inhibitions on a real Alertmanager."""

import time

import httpx

from generate.rules import DAEMON_ALERTS
from monitor.outputs.catalogue import ALERTS
from tests.deploy.shipped import DEPLOY, routed
from tests.support.programs import eventually, tool

KINDS = {kind.name: kind for kind in (*ALERTS.values(), *DAEMON_ALERTS)}
#: For each incident, its alerts as `name segment class`, and what each receiver hears in its one notification.
INCIDENTS = {
    "steady": (["evaluation_mix_mismatch", "below_baseline"], {}),
    "prior": (
        ["prior_drift", "prior_drift line=A", "accuracy_diverged line=A", "prior_drift line=B", "accuracy_diverged"],
        {"page": {"accuracy_diverged"}},
    ),
    "both": (
        ["prior_drift", "accuracy_diverged", "recall_dropped line=A defect", "recall_dropped all defect"],
        {"page": {"accuracy_diverged", "recall_dropped all defect"}},
    ),
    "labels have told": (["flag_rate_shifted", "recall_dropped all good"], {"page": {"recall_dropped all good"}}),
    "labels will tell": (
        ["flag_rate_shifted", "prior_drift line=A"],
        {"ticket": {"flag_rate_shifted", "prior_drift line=A"}},
    ),
    "small prior": (["prior_drift", "prior_drift line=A"], {"ticket": {"prior_drift"}}),
    "two segments": (
        ["prior_drift line=A", "accuracy_diverged line=A", "prior_drift line=B"],
        {"ticket": {"accuracy_diverged line=A", "prior_drift line=B"}},
    ),
    "another class": (
        ["recall_dropped all defect", "recall_dropped line=A good"],
        {"page": {"recall_dropped all defect"}, "ticket": {"recall_dropped line=A good"}},
    ),
    "ledger": (["source_down", "outcomes_stale", "labels_stale", "model_down"], {"page": {"model_down"}}),
    "source": (["outcomes_stale", "source_down"], {"ticket": {"source_down"}}),
    "label source": (["labels_stale", "source_down"], {"ticket": {"source_down"}}),
    "feed": (["labels_stale", "outcomes_stale"], {"ticket": {"outcomes_stale"}}),
    "labels": (["labels_stale"], {"ticket": {"labels_stale"}}),
    "dead daemon": (["daemon_stuck", "reload_failed", "push_failing", "daemon_down"], {"page": {"daemon_down"}}),
    "live daemon": (["reload_failed", "push_failing"], {"ticket": {"reload_failed", "push_failing"}}),
}


def _alert(incident, words):
    name, *rest = words.split()
    labels = dict(zip(("segment", "class"), rest, strict=False))
    if name in ALERTS:
        labels = {"model": incident, "segment": "all"} | labels
    else:
        labels = {"model": incident} if name == "model_down" else {"job": "priorwatch", "instance": incident}
    labels |= {"alertname": KINDS[name].alertname, "severity": KINDS[name].severity_for(labels.get("segment", "all"))}
    return {"labels": labels, "annotations": {"incident": incident, "words": words}}


def test_amtool_accepts_the_config():
    assert "SUCCESS" in tool("amtool", "check-config", DEPLOY / "alertmanager/alertmanager.yml")


def test_each_incident_is_one_notification_and_silences_no_other(tmp_path):
    alerts = [_alert(incident, words) for incident, (raised, _) in INCIDENTS.items() for words in raised]
    wanted = [(name, to, sorted(words)) for name, (_, told) in INCIDENTS.items() for to, words in told.items()]
    with routed(tmp_path) as (manager, sent):
        httpx.post(f"{manager.url}/api/v2/alerts", json=alerts, trust_env=False).raise_for_status()
        eventually(lambda: sent("nobody") and len(sent("page") + sent("ticket")) >= len(wanted))
        # Two more rounds, in which a second notification would come.
        time.sleep(2)
    heard = [
        (group[0]["annotations"]["incident"], to, sorted(alert["annotations"]["words"] for alert in group))
        for to in ("page", "ticket")
        for group in sent(to)
    ]
    assert sorted(heard) == sorted(wanted)
