"""The alerts that a config would have raised over the history in its sources. The state is left alone."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.batch import Batch
from monitor.config.model import Model
from monitor.counting.history import read_history
from monitor.counting.ledger import Ledger
from monitor.counting.rules import RowRules, rules_for
from monitor.errors import InputError, PriorwatchError
from monitor.outputs.catalogue import ALERTS, SEVERITIES, Severity
from monitor.sources import open_source
from monitor.sources.deadline import pull_within
from monitor.stats.episodes import Timeline, find_episodes
from monitor.stats.history import History
from monitor.stats.policy import Policy
from monitor.stats.snapshot import Alert

log = logging.getLogger(__name__)

#: Every row has arrived by then, whatever the clock says.
_END_OF_TIME = 2**33


def replay(
    models: Sequence[Model], policies: Mapping[str, Policy], least: Severity
) -> Iterator[Timeline | PriorwatchError]:
    """For each model in turn, its timeline of alerts of at least this severity, or why there is none."""

    def wanted(alert: Alert) -> bool:
        return SEVERITIES.index(ALERTS[alert.name].severity_for(alert.segment)) >= SEVERITIES.index(least)

    def one(model: Model) -> Timeline | PriorwatchError:
        try:
            history = load_history(model)
        except PriorwatchError as error:
            return InputError(f"{model.name}: {error}")
        return find_episodes(history, policies[model.name], wanted)

    # DuckDB reads one model while numpy judges another.
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        yield from pool.map(one, models)


def load_history(model: Model) -> History:
    with TemporaryDirectory(prefix="priorwatch-") as scratch, closing(Ledger(None, Path(scratch))) as ledger:
        ledger.adopt(model)

        def count(source: str, rules: RowRules, batch: Batch) -> None:
            for rejections in ledger.add(source, batch, rules, _END_OF_TIME):
                rejections.log(log, f"{model.name}: ")

        for name in model.sources:
            rules = rules_for(model, name)
            source = open_source(rules.source, rules.reading(Path(scratch), None))
            pull_within(source, {}, partial(count, name, rules), rules.source.timeout)
        history = read_history(ledger, model.classes, model.segments)
    if not len(history.counts.rows):
        raise InputError("its source has no row that can be counted; `priorwatch check` says what it found")
    return history
