"""Count one file on its own, by the daemon's rules and with no state: for `report` and `evaluation.file`."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from monitor.batch import BAD_SCORE, Reading, Rejections
from monitor.counting.ledger import Ledger
from monitor.counting.reads import read_counts
from monitor.counting.rules import RowRules
from monitor.counting.scores import ScoreReader
from monitor.counting.single_pass import Repeats, SinglePass
from monitor.errors import InputError, PriorwatchError
from monitor.sources import open_source
from monitor.spelling import DAY, canonical, index_of, listed, quoted, tidy, usual_positive
from monitor.stats.arrays import take
from monitor.stats.audits import plan_audit
from monitor.stats.counts import Counts
from monitor.stats.coverage import Coverage, never_labelled
from monitor.stats.curves import Histogram
from monitor.stats.decision import Decision
from monitor.stats.estimates import LabelMode, estimate, predicted_share
from monitor.stats.intervals import Interval
from monitor.stats.labels import Bias
from monitor.stats.outlook import profile_of
from monitor.stats.provisional import Provisional, from_predictions
from monitor.stats.stakes import Stakes
from monitor.stats.summary import Report, Summary

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counted:
    ledger: Ledger
    counts: Counts
    rejections: Sequence[Rejections]

    def scores(self, classes: Sequence[str]) -> Histogram | None:
        """With more than two classes a score means nothing here, so a bad one is no fault either."""
        if len(classes) != 2:
            return None
        for found in self.rejections:
            if found.reason == BAD_SCORE:
                found.log(log)
        reader = ScoreReader(self.ledger, classes).update()
        return reader(-np.inf, np.inf) if reader else None


def count_file(rules: RowRules, classes: Sequence[str], bucket: int) -> tuple[Counts, list[Rejections]]:
    with open_counted(rules, classes, bucket) as counted:
        return counted.counts, [found for found in counted.rejections if found.reason != BAD_SCORE]


@contextmanager
def open_counted(rules: RowRules, classes: Sequence[str], bucket: int) -> Iterator[Counted]:
    """With no `classes`, they are the labels found, in their natural order."""
    with TemporaryDirectory(prefix="priorwatch-") as folder, ExitStack() as stack:
        scratch = Path(folder)
        try:
            try:
                ledger: Ledger
                ledger = quick = stack.enter_context(closing(SinglePass(scratch)))
                rejections = _fill(quick, rules, classes, bucket, scratch)
                quick.finish()
            except Repeats:
                stack.close()
                ledger = stack.enter_context(closing(Ledger(None, scratch)))
                rejections = _fill(ledger, rules, classes, bucket, scratch)
        except PriorwatchError as error:
            raise InputError(str(error)) from None
        counts = read_counts(ledger, classes or sorted(ledger.classes.names, key=_natural), rules.segments)
        refused = [found for found in rejections if found.reason != BAD_SCORE]
        # Which rows another encoding spoils depends on their text, so leaving them out could bias the figures.
        if fatal := [found for found in refused if found.reason == "bad_encoding" or not len(counts.rows)]:
            raise InputError(fatal[0].examples[0])
        if not len(counts.rows):
            raise InputError(f"{rules.source.place}: has no rows{' that match' if rules.where else ''}; check the file")
        for found in refused:
            found.log(log)
        yield Counted(ledger, counts, rejections)


def _fill(ledger: Ledger, rules: RowRules, classes: Sequence[str], bucket: int, scratch: Path) -> list[Rejections]:
    rejections: list[Rejections] = []
    ledger.prepare(classes, rules.segments, bucket)
    source = open_source(rules.source, Reading(rules.required, scratch, None))
    source.pull({}, lambda batch: rejections.extend(ledger.add("file", batch, rules, 0)))
    return rejections


def _natural(name: str) -> list[str]:
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"([0-9]+)", canonical(name))]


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
        scores = counted.scores(counts.classes)
    if len(counts.classes) != 2 and question.stakes.is_declared:
        raise InputError(f"{place}: costs and capacity need two classes, and there are {listed(counts.classes)}")
    if question.mode == "positives_only":
        assert positive is not None
        counts = counts.labelled_as(1 - positive)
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
            {name: Interval(lower[segment], upper[segment]) for name, (lower, upper) in estimates.intervals.items()},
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
    pending = _of_unlabelled(counts, question.mode)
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
