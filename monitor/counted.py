"""Count one file on its own, by the daemon's rules and with no state: for `report`, `init` and `evaluation.file`."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.batch import BAD_SCORE, EXAMPLES, Batch, Reading, Rejections
from monitor.counting.ledger import Ledger
from monitor.counting.reads import read_counts
from monitor.counting.rules import RowRules
from monitor.counting.scores import ScoreReader
from monitor.counting.single_pass import Repeats, SinglePass
from monitor.errors import InputError, PriorwatchError
from monitor.sources import open_source
from monitor.spelling import canonical, quoted
from monitor.stats.counts import Counts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counted:
    ledger: Ledger
    counts: Counts
    rejections: Sequence[Rejections]

    def scores(self, classes: Sequence[str]) -> ScoreReader | None:
        """With more than two classes a score means nothing here, so a bad one is no fault either."""
        if len(classes) != 2:
            return None
        for found in self.rejections:
            if found.reason == BAD_SCORE:
                found.log(log)
        return ScoreReader(self.ledger, classes).update()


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
        if not classes:
            _warn_of_misspellings(counts, rules.source.place)
        yield Counted(ledger, counts, rejections)


def _fill(ledger: Ledger, rules: RowRules, classes: Sequence[str], bucket: int, scratch: Path) -> list[Rejections]:
    """Returns one entry for each reason, however many batches the file makes."""
    totals: dict[str, Rejections] = {}

    def count(batch: Batch) -> None:
        for found in ledger.add("file", batch, rules, 0):
            before = totals.get(found.reason, Rejections(found.reason, 0, ()))
            examples = [*before.examples, *found.examples][:EXAMPLES]
            totals[found.reason] = Rejections(found.reason, before.rows + found.rows, examples)

    ledger.prepare(classes, rules.segments, bucket)
    open_source(rules.source, Reading(rules.required, scratch, None)).pull({}, count)
    return list(totals.values())


def _warn_of_misspellings(counts: Counts, place: str) -> None:
    """Of a class that only one column has, and that is spelled almost like a far commoner one."""
    rows = counts.only(0).tally().rows[0]
    true, predicted = rows[:-1].sum(1), rows.sum(0)
    for name, own, in_both in zip(counts.classes, true + predicted, true * predicted, strict=True):
        common = [alike for alike, n in zip(counts.classes, true + predicted, strict=True) if n > 10 * own]
        # Classes that differ in a number are numbered.
        common = [alike for alike in common if re.findall("[0-9]+", alike) == re.findall("[0-9]+", name)]
        if not in_both and (close := get_close_matches(name, common, 1, 0.75)):
            log.warning(
                "%s: %s counts as a class of its own; if it means %s, correct it", place, quoted(name), quoted(close[0])
            )


def _natural(name: str) -> list[str]:
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"([0-9]+)", canonical(name))]
