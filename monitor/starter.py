"""A first config for a file of outcomes, with every assumption written beside its setting."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from monitor.batch import Rejections
from monitor.config.sources import Columns, FilesSource
from monitor.counted import count_file
from monitor.counting.rules import RowRules
from monitor.counting.vocabulary import NONE, OTHER
from monitor.errors import InputError
from monitor.sources.files import find_columns
from monitor.spelling import DAY, HOUR, format_time, index_of, listed, match_column, printable, quoted, usual_positive
from monitor.stats.counts import Counts

#: What else each column is commonly called. Its own name always wins.
_ALIASES = {
    "predicted": "prediction predicted_label predicted_class pred y_pred y_hat model_label decision",
    "timestamp": "time time_stamp date_time date datetime ts predicted_at created_at event_time scored_at inspected_at",
    "actual": "label true_label actual_label true_class truth ground_truth y_true target outcome",
    "score": "probability proba prob y_score y_prob",
    "labelled_at": "labeled_at label_time",
    "count": "n",
}
_SEGMENT_VALUES = 20


@dataclass(frozen=True)
class _Findings:
    source: FilesSource
    columns: Mapping[str, str]
    counts: Counts
    rejections: Sequence[Rejections]


def starter_config(source: FilesSource, named: Mapping[str, str], positive: str | None, path: str) -> str:
    """`named` holds the columns that the user gave, and `path` is how the config refers to the file."""
    header = find_columns(source, [named["predicted"]] if "predicted" in named else _names("predicted"))
    columns = _choose_columns(source, header, named)
    found = _count(source, header, columns)
    # An id that was guessed from its name and repeats, such as customer_id, is not the row's.
    if "id" not in named and not match_column("id", header) and _rejected(found, "id_conflict"):
        found = _count(source, header, {field: name for field, name in columns.items() if field != "id"})
    for rejections in _rejected(found, "bad_timestamp"):
        if rejections.rows > found.counts.only(0).rows.sum() / 100:
            raise InputError(rejections.examples[0].replace("timestamp_format", "--timestamp-format"))
    return "".join(f"{line}\n" for line in _lines(found, positive, path))


def _names(field: str) -> list[str]:
    return [field, *_ALIASES.get(field, "").split()]


def _choose_columns(source: FilesSource, header: Sequence[str], named: Mapping[str, str]) -> dict[str, str]:
    chosen = dict(named)
    for field in ("id", *_ALIASES):
        free = [column for column in header if column not in chosen.values()]
        fitting = [column for name in _names(field) if (column := match_column(name, free))]
        if field == "id":
            fitting += [column for column in free if re.search(r"(?i)[ _-]id$|^uuid$|^serial", column)][:1]
        if field in chosen or not fitting:
            continue
        if len(fitting) > 1 and not match_column(field, free) and field in ("predicted", "timestamp", "actual"):
            raise InputError(f"{source.path}: {field} could be {' or '.join(fitting)}; say which with --{field}")
        chosen[field] = fitting[0]
    if "timestamp" not in chosen:
        raise InputError(f"{source.path}: no column of times among {listed(header, 30)}; name it with --timestamp")
    return chosen


def _count(source: FilesSource, header: Sequence[str], columns: Mapping[str, str]) -> _Findings:
    others = [column for column in dict.fromkeys(header) if column and not match_column(column, columns.values())]
    rules = RowRules(
        source, Columns(**columns), "outcomes", {}, others[:20], _SEGMENT_VALUES, named=list(columns.values())
    )
    return _Findings(source, columns, *count_file(rules, (), HOUR))


def _rejected(found: _Findings, reason: str) -> list[Rejections]:
    return [rejections for rejections in found.rejections if rejections.reason == reason]


def _lines(found: _Findings, positive: str | None, path: str) -> Iterator[str]:
    counts, source = found.counts.only(0), found.source
    first, last = (format_time(time)[:10] for time in counts.bucket[[0, -1]])
    yield printable(f"# From {Path(path).name}: {counts.rows.sum():,.0f} outcomes, {first} to {last}.")
    for rejections in found.rejections:
        yield printable(f"# {rejections.rows:,} rows were rejected, such as {rejections.examples[0]}.")
    yield "# Next: priorwatch check --config THIS_FILE, then priorwatch run --config THIS_FILE."
    yield "models:"
    name = re.sub(r"[^0-9A-Za-z_-]+", "-", Path(path).name.split(".")[0]).strip("-")[:60]
    yield f"  - name: {_scalar(name or 'model')}"
    classes, flagged = _classes(found, positive)
    yield f"    classes: [{', '.join(map(_scalar, classes))}]  # the values found; any other is rejected"
    if flagged is not None:
        why = "" if positive else "  # assumed, from its name or as the rarer class"
        yield f"    positive: {_scalar(flagged)}{why}"
    yield "    source:"
    yield "      kind: files"
    yield f"      path: {_scalar(path)}  # a folder or a glob follows new files too"
    why = "" if "timezone" in source.model_fields_set else "  # assumed for times with no offset"
    yield f"      timezone: {_scalar(source.timezone)}{why}"
    for key in ("encoding", "sheet", "timestamp_format"):
        if key in source.model_fields_set:
            yield f"      {key}: {_scalar(getattr(source, key))}"
    renames = [f"{key}: {_scalar(column)}" for key, column in found.columns.items() if key == "count" or column != key]
    if renames:
        yield f"    columns: {{{', '.join(renames)}}}  # assumed from the names"
    if "id" not in found.columns:
        yield "    # No id column was found, so a label must be on its prediction's row."
    if len(set(counts.bucket)) > 1 and np.diff(np.unique(counts.bucket)).min() >= DAY - HOUR:
        yield "    bucket: 1d  # the times are a day or more apart"
    if segments := _segments(found.counts):
        yield f"    # segments: [{', '.join(map(_scalar, segments))}]  # columns with few values, each watched apart"
    yield from _labels(counts, flagged)
    yield "    # The first 14 days become the reference. To test a reported accuracy too, add:"
    yield "    # evaluation: {file: holdout.csv}"


def _classes(found: _Findings, positive: str | None) -> tuple[list[str], str | None]:
    counts, place = found.counts, found.source.path
    classes = list(counts.classes)
    true, said = set(counts.actual[counts.is_labelled]), set(counts.predicted)
    if true and len(classes) > 2 and not true & said:
        raise InputError(
            f"{place}: predictions and true labels have no value in common among {listed(classes)}; "
            "spell them alike, or name the columns with --predicted and --actual"
        )
    if positive is not None and index_of(positive, classes) is None and len(classes) == 1:
        classes.append(positive)
    if len(classes) == 1:
        raise InputError(f"{place}: every row is {quoted(classes[0])}; name the other class with --positive")
    if positive is not None and (len(classes) > 2 or index_of(positive, classes) is None):
        raise InputError(f"{place}: --positive must be one of two classes, and there are {listed(classes)}")
    if len(classes) > 2:
        return classes, None
    index = usual_positive(classes) if positive is None else index_of(positive, classes)
    return classes, classes[(counts.rarer_class or 0) if index is None else index]


def _segments(counts: Counts) -> list[str]:
    columns = [name.removesuffix(f"={OTHER}") for name in counts.segments if name.endswith(f"={OTHER}")]
    values = [name.partition("=")[0] for name in counts.segments[1:] if not name.endswith(f"={NONE}")]
    return [column for column in dict.fromkeys(values) if column not in columns and values.count(column) > 1]


def _labels(counts: Counts, flagged: str | None) -> Iterator[str]:
    true = {counts.classes[code] for code in counts.actual[counts.is_labelled]}
    share = counts.rows[counts.is_labelled].sum() / counts.rows.sum()
    if not true:
        yield "    # No row has a true label. If they come apart, by id:"
        yield "    # labels: {source: {kind: files, path: labels/*.csv}}"
    elif true == {flagged} and share < 1:
        yield "    # Only positives are labelled. Assumed: a row that is not reported within 30 days is negative."
        yield "    labels: {mode: positives_only, maturity: 30d}"
    elif share < 1:
        yield f"    # {share:.1%} of the rows are labelled. Assumed: the rest will be, or are missing at random."
        yield "    # labels: {mode: sampled}  # if the chance of a label depends on the prediction"


def _scalar(value: str) -> str:
    if re.fullmatch(r"[\w/][\w/.-]*", value, re.ASCII) and value.lower() != "null":
        return value
    return printable(json.dumps(re.sub(r"\$\{\w+\}", r"$\g<0>", value), ensure_ascii=False))
