"""Outcomes with scores."""

import numpy as np

from tests.support.site import NOW

FLAG = {False: "good", True: "defect"}
#: With the usual separation, flagging from here on has recall 0.92 and specificity 0.96.
THRESHOLD = 1.75
SCORED = "id,timestamp,predicted,actual,score\n"


def scored(rng, rows, prevalence=0.003, separation=3.156):
    actual = rng.random(rows) < prevalence
    return actual, rng.normal(size=rows) + separation * actual


def as_csv(actual, scores, flagged=None, labelled=True, ages=3600, first_id=0):
    """`ages` are in seconds."""
    flagged = scores >= THRESHOLD if flagged is None else flagged
    labels = np.where(labelled, np.where(actual, "defect", "good"), "").tolist()
    times = (NOW - np.broadcast_to(ages, actual.shape)).astype(int).tolist()
    rows = enumerate(zip(times, flagged.tolist(), labels, scores.tolist(), strict=True), first_id)
    return "".join(f"{id},{time},{FLAG[flag]},{label},{score}\n" for id, (time, flag, label, score) in rows)
