"""The settings of one watched model."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.baselines import Evaluation, Reference, class_mix
from monitor.config.fields import At, Duration, Labels, Moment, Name, OneOrMore, Ratio, Seconds, Section, Window
from monitor.config.sources import Columns, SourceConfig, WarehouseSource
from monitor.spelling import (
    DAY,
    HOUR,
    MAX_CLASSES,
    canonical,
    index_of,
    listed,
    parse_duration,
    parse_share,
    quoted,
    usual_positive,
)


class LabelSettings(Section):
    mode: Literal["complete", "sampled", "positives_only"] = "complete"
    maturity: Seconds | None = None
    stale_after: Duration | None = None
    source: SourceConfig | None = None
    columns: Columns | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.mode == "positives_only" and self.maturity is None:
            raise At("mode", "positives_only needs maturity beside it: how long a positive takes to be reported")
        if self.columns and not self.source:
            raise At("columns", "names the columns of labels.source, which is not set; add it")
        return self


def _change(value: object) -> float:
    try:
        return parse_share(value, most=10)
    except ValueError:
        raise ValueError("is not a change of up to 1000%; write 0.2 or 20% for a fifth, and 100% for double") from None


class AlertSettings(Section):
    accuracy_tolerance: Ratio = 0.01
    smallest_change: Annotated[float, Field(ge=0.01, le=10), BeforeValidator(_change)] = 0.2
    false_alarms_per_month: Annotated[float, Field(ge=1e-4, le=10)] = 0.1
    extra_labels: Labels = Field(default_factory=dict)
    stale_after: Duration | None = None


class Costs(Section):
    miss: Annotated[float, Field(gt=0, le=1e15)]
    false_alarm: Annotated[float, Field(gt=0, le=1e15)]


class Model(Section):
    name: Name
    classes: Annotated[tuple[Name, ...], Field(min_length=2, max_length=MAX_CLASSES)]
    positive: Name | None = None
    source: SourceConfig
    where: dict[Name, Annotated[tuple[Name, ...], OneOrMore, Field(min_length=1)]] = Field(default_factory=dict)
    since: Moment | None = None
    columns: Columns = Columns()
    segments: Annotated[tuple[Name, ...], OneOrMore, Field(max_length=20)] = ()
    max_segments: Annotated[int, Field(ge=1, le=1000)] = 100
    bucket: Duration = float(HOUR)
    windows: Annotated[tuple[Window, ...], OneOrMore, Field(min_length=1, max_length=20)] = ("1d", "7d", "30d")
    segment_windows: Annotated[tuple[Window, ...], OneOrMore, Field(max_length=20)] = ("7d",)
    retention: Duration = 90.0 * DAY
    evaluation: Evaluation | None = None
    reference: Reference = Reference()
    labels: LabelSettings = LabelSettings()
    alerts: AlertSettings = AlertSettings()
    costs: Costs | None = None
    review_capacity: Annotated[Ratio, Field(gt=0)] | None = None

    @property
    def positive_index(self) -> int | None:
        if len(self.classes) > 2:
            return None
        return index_of(self.positive, self.classes) if self.positive else usual_positive(self.classes)

    @property
    def sources(self) -> dict[str, SourceConfig]:
        """By the value of the `source` label, in the order in which they are pulled."""
        return {"outcomes": self.source} | ({"labels": self.labels.source} if self.labels.source else {})

    def epoch(self, moment: datetime | None) -> float | None:
        """A time in the config as seconds. With no offset it is in the source's time zone, like the data."""
        if moment is None:
            return None
        return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(self.source.timezone)).timestamp()

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if not re.fullmatch(r"[^\x00-\x1f\x7f]{1,100}", self.name):
            raise At("name", "must be one line of at most 100 characters")
        lists = {
            "classes": [canonical(name) for name in self.classes],
            "segments": [name.casefold() for name in self.segments],
            "windows": self.windows,
            "segment_windows": self.segment_windows,
        }
        for key, names in lists.items():
            if repeated := [index for index, name in enumerate(names) if name in names[:index]]:
                raise At(key, f"has {quoted(getattr(self, key)[repeated[0]])} twice; keep one spelling")
        if reserved := {"(other)", "(unlabelled)"} & set(self.classes):
            raise At("classes", f"has {listed(reserved)}, which priorwatch uses itself; rename it")
        if self.positive and len(self.classes) > 2:
            raise At("positive", "is for two classes only; remove it")
        if self.positive and self.positive_index is None:
            raise At("positive", f"is not one of the classes {listed(self.classes)}; fix the name")
        for key in ("costs", "review_capacity"):
            if getattr(self, key) and len(self.classes) > 2:
                raise At(key, "is for two classes only; remove it")
            if getattr(self, key) and self.positive_index is None:
                raise At(key, "needs positive beside it, to name the class that gets flagged")
        if self.labels.mode == "positives_only" and self.positive_index is None:
            raise At("labels.mode", "positives_only needs two classes, and positive to name the reported one")
        if self.labels.mode != "complete" and self.columns.weight:
            raise At("labels.mode", "and columns.weight would both reweight the labels; keep one")
        return self

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        if self.bucket % 1 or DAY % self.bucket:
            raise At("bucket", "must divide a day evenly, such as 5m, 1h or 1d")
        for key in ("windows", "segment_windows"):
            if short := [window for window in getattr(self, key) if parse_duration(window) < self.bucket]:
                raise At(key, f"has {short[0]}, which is shorter than a bucket; lengthen it or lower bucket")
        if self.labels.maturity is not None and self.labels.maturity >= self.retention:
            raise At("labels.maturity", "must be shorter than retention, or late labels find no row; raise retention")
        return self

    @model_validator(mode="after")
    def _check_warehouse(self) -> Self:
        if isinstance(self.source, WarehouseSource) and self.labels.source:
            self.source.check_joinable(self.labels.source)
        return self

    @model_validator(mode="after")
    def _check_baselines(self) -> Self:
        if self.evaluation:
            self.evaluation.check(self.classes)
        elif self.reference.evaluation:
            raise At("reference", "is the evaluation, but the model has none; add evaluation")
        if self.reference.prevalence is not None:
            class_mix(self.reference.prevalence, self.classes, "reference.prevalence")
        return self
