"""What `report` finds in one file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.batch import BAD_SCORE
from monitor.counted import open_counted
from monitor.counting.rules import RowRules
from monitor.errors import InputError
from monitor.spelling import DAY, index_of, listed, quoted, tidy, usual_positive
from monitor.stats.arrays import take
from monitor.stats.audits import plan_audit
from monitor.stats.counts import Counts
from monitor.stats.coverage import Coverage, never_labelled
from monitor.stats.curves import Curve
from monitor.stats.decision import Decision
from monitor.stats.estimates import LabelMode, estimate, predicted_share
from monitor.stats.labels import Bias, as_declared
from monitor.stats.outlook import profile_of
from monitor.stats.policy import Policy
from monitor.stats.provisional import Provisional, from_predictions
from monitor.stats.sampling import labelled_scores
from monitor.stats.stakes import Stakes
from monitor.stats.summary import Report, Summary


@dataclass(frozen=True)
class Question:
    """What `report` was asked."""

    classes: Sequence[str]
    positive: str | None
    prevalences: Sequence[float]
    mode: LabelMode
    per: float
    stakes: Stakes


def report(rules: RowRules, question: Question) -> Report:
    place = rules.source.place
    with open_counted(rules, question.classes, DAY) as counted:
        counts, positive = _settle_classes(counted.counts, question, place)
        reader = counted.scores(counts.classes)
        scores = labelled_scores(reader, counts, question.mode) if reader else None
    if scores and positive is not None and question.positive is None and usual_positive(counts.classes) is None:
        # In a rebalanced file neither class is rare, and the scores say which one they are for.
        curve = Curve.of(scores, question.mode, positive)
        if curve and curve.caught[-1] > 0.3 and curve.roc_auc < 0.5:
            positive = 1 - positive
    if len(counts.classes) != 2 and question.stakes.is_declared:
        raise InputError(f"{place}: costs and capacity need two classes, and there are {listed(counts.classes)}")
    counts = as_declared(counts, Policy(positive, label_mode=question.mode))
    tally = counts.tally()
    missing = never_labelled(tally) if question.mode == "complete" else None
    estimates = estimate(tally, question.mode, unusable=missing is not None)

    selective = question.mode == "sampled" or (estimates.withheld[0] and missing is None)

    def summary(segment: int) -> Summary:
        bias = (
            Bias("one_sided", missing) if missing is not None else Bias("uneven", coverage=Coverage.of(tally).share[0])
        )
        reason = bias.explain(counts.classes, "--labels ", None)
        if question.mode == "sampled":
            reason = "Some predicted class has no labelled row, so only precision can be known; audit a few of them."
        decision = None
        if positive is not None and len(counts.classes) == 2:
            decision = Decision(question.stakes, estimates.confusion[segment], positive)
            if scores and not segment:
                decision = decision.with_scores(scores, tally.rows[0], question.mode)
        return Summary(
            counts.classes,
            positive,
            float(tally.rows[segment].sum()),
            tally.labelled[segment],
            estimates.confusion[segment],
            take(estimates.rates, segment),
            estimates.intervals_of(segment),
            reason if estimates.withheld[segment] else None,
            plan_audit(tally.rows[0], positive) if selective and not segment else None,
            decision,
        )

    overall = summary(0)
    if question.prevalences:
        if positive is None:
            raise InputError(f"--prevalence needs --positive to say which of {listed(counts.classes)} it is for")
        if np.isnan(overall.rates.recall).any():
            cause = overall.withheld or "A class has no labelled row, so its recall is unknown; add some."
            raise InputError(f"{place}: cannot be restated at another prevalence. {cause}")
    restated = [overall.at(prevalence, question.per) for prevalence in question.prevalences]
    segments = {name: summary(index) for index, name in enumerate(counts.segments) if index}
    rejected = sum(found.rows for found in counted.rejections if found.reason != BAD_SCORE)
    bad_scores = sum(
        found.rows for found in counted.rejections if found.reason == BAD_SCORE and len(counts.classes) == 2
    )
    pending = None if overall.withheld else _of_unlabelled(counts, question.mode)
    projected, what_if = next(iter(restated), None), restated if len(restated) > 1 else []
    return Report(
        overall, question.per, rejected, projected, segments, counts, question.mode, pending, bad_scores, what_if
    )


def _of_unlabelled(counts: Counts, mode: LabelMode) -> Provisional | None:
    """For the days after the last label. Earlier rows may have been passed over because of their prediction."""
    overall = counts.only(0)
    labelled = overall.bucket[overall.is_labelled]
    if not len(labelled) or labelled[-1] == overall.bucket[-1]:
        return None
    end = float(labelled[-1] + overall.width)
    pending = overall.between(end, np.inf).tally()
    return from_predictions(
        predicted_share(pending)[0], pending.rows.sum(), profile_of(overall.between(-np.inf, end).tally(), mode)
    )


def _settle_classes(counts: Counts, question: Question, place: str) -> tuple[Counts, int | None]:
    """The counts over the classes that really occur, and the positive one among them."""
    names = np.array(counts.classes, object)
    true, said = set(names[counts.actual[counts.is_labelled]]), set(names[counts.predicted])
    if true and len(true | said) > 2 and not true & said:
        raise InputError(
            f"{place}: the true labels are {listed(sorted(true))} and the predictions {listed(sorted(said))}, "
            "with none in common; spell them alike, or name the right columns"
        )
    classes = [name for name in counts.classes if question.classes or name in true | said]
    if question.positive is not None and index_of(question.positive, classes) is None:
        if len(classes) > 1:
            raise InputError(
                f"{place}: --positive {quoted(question.positive)} is not one of {listed(classes)}; pick one"
            )
        classes.append(tidy(question.positive))
    # A file with one class says nothing of the other, which must not pass for a perfect balanced accuracy.
    if len(classes) == 1:
        opposite = {"0": "1", "1": "0", "false": "true", "true": "false", "no": "yes", "yes": "no"}
        classes.append(opposite.get(classes[0].lower(), "(other)"))
    counts = counts.over(classes)
    positive = usual_positive(classes) if len(classes) == 2 else None
    if question.positive is not None:
        positive = index_of(question.positive, classes)
    elif positive is None and len(classes) == 2 and question.mode == "positives_only" and len(true) == 1:
        positive = classes.index(true.pop())
    elif positive is None:
        positive = counts.rarer_class
    if question.mode == "positives_only" and len(classes) != 2:
        raise InputError(f"{place}: --labels positives_only needs two classes, and there are {listed(classes)}")
    return counts, positive
