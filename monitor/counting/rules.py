"""How one source's rows are to be understood."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from monitor.batch import Reading
from monitor.config.model import Model
from monitor.config.sources import Columns, SourceConfig
from monitor.spelling import parse_duration


@dataclass(frozen=True)
class RowRules:
    source: SourceConfig
    columns: Columns
    #: `labels` bring only a label for an id. `audit` rows need their label's column, but no time.
    role: Literal["outcomes", "labels", "audit"]
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    segments: Sequence[str] = ()
    max_segments: int = 100
    #: A segment with no rows for this long gives up its place.
    idle_after: float = float("inf")
    #: Columns that must exist because the user named them, and no other source supplies them.
    named: Sequence[str] = ()
    #: Use `count`, `weight` and the columns of `where` only if they exist.
    lenient: bool = False
    model: Model | None = None

    @property
    def required(self) -> list[str]:
        columns = self.columns
        if self.role == "labels":
            return [columns.id, columns.actual]
        second = columns.actual if self.role == "audit" else columns.timestamp
        extras = [] if self.lenient else [name for name in (columns.count, columns.weight, *self.where) if name]
        ids = [columns.id] if self.needs_id else []
        return list(dict.fromkeys([columns.predicted, second, *ids, *extras, *self.named]))

    @property
    def needs_id(self) -> bool:
        """A table or a feed gives a row more than once, and only its id tells that it is the same."""
        return self.role == "labels" or self.source.kind in ("sql", "http")

    @property
    def wanted(self) -> list[str]:
        return [name for field in self.fields if (name := getattr(self.columns, field))] + [*self.segments, *self.where]

    @property
    def fields(self) -> list[str]:
        if self.role == "labels":
            return ["id", "actual", "labelled_at", "weight"]
        many_classes = self.model is not None and len(self.model.classes) > 2
        return [name for name in Columns.model_fields if not (name == "score" and many_classes)]

    def reading(self, scratch: Path, clock: Callable[[], float] | None) -> Reading:
        time = self.columns.labelled_at if self.role == "labels" else self.columns.timestamp
        return Reading(self.required, scratch, clock, self.wanted, self.columns.id, time, self.model)


def named_columns(columns: Columns, fields: Sequence[str]) -> list[str]:
    return [getattr(columns, name) for name in fields if name in columns.model_fields_set]


def rules_for(model: Model, source: str) -> RowRules:
    if source == "labels":
        return RowRules(
            model.sources[source], model.labels.columns or model.columns, "labels", model.where, model=model
        )
    named = [model.columns.id] if model.labels.source else named_columns(model.columns, ("id", "actual"))
    return RowRules(
        model.source,
        model.columns,
        "outcomes",
        model.where,
        model.segments,
        model.max_segments,
        max(map(parse_duration, model.windows + model.segment_windows)),
        named + named_columns(model.columns, ["score"] * (len(model.classes) == 2)),
        model=model,
    )
