"""What production is compared with: the evaluation before launch, and the reference period."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from monitor.config.fields import At, Duration, Moment, Name, Ratio, RelativePath, Section
from monitor.config.sources import Columns
from monitor.spelling import DAY, index_of, listed, quoted


class Evaluation(Section):
    counts: dict[Name, dict[Name, Annotated[float, Field(ge=0, le=1e15)]]] | None = None
    file: RelativePath | None = None
    recall: dict[Name, Ratio] | None = None
    accuracy: Ratio | None = None
    prevalence: dict[Name, Ratio] | None = None
    rows: Annotated[int, Field(gt=0, le=10**15)] | None = None
    columns: Columns | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        forms = [name for name in ("counts", "file", "recall", "accuracy") if name in self.model_fields_set]
        if len(forms) != 1:
            raise ValueError(f"needs one of counts, file, recall or accuracy, and has {listed(forms) or 'none'}")
        declared = forms[0] in ("recall", "accuracy")
        if declared and self.prevalence is None:
            raise At(forms[0], "needs prevalence beside it: the class mix that it was measured on")
        for name, fits in (("prevalence", declared), ("rows", declared), ("columns", forms[0] == "file")):
            if name in self.model_fields_set and not fits:
                raise At(name, f"does not go with {forms[0]}; remove it")
        return self

    def check(self, classes: Sequence[str]) -> None:
        if self.counts is not None:
            _check_names("evaluation.counts", self.counts, classes)
            for actual, row in self.counts.items():
                _check_names(f"evaluation.counts.{actual}", row, classes)
            _check_covered("evaluation.counts", (a for a, r in self.counts.items() if any(r.values())), classes)
        if self.recall is not None:
            _check_names("evaluation.recall", self.recall, classes)
            _check_covered("evaluation.recall", self.recall, classes)
        if self.prevalence is not None:
            class_mix(self.prevalence, classes, "evaluation.prevalence")


class Reference(Section):
    learn: Duration = 14.0 * DAY
    start: Moment | None = Field(None, alias="from")
    end: Moment | None = Field(None, alias="to")
    prevalence: dict[Name, Ratio] | None = None
    evaluation: bool = False

    @model_validator(mode="before")
    @classmethod
    def _word(cls, data: Any) -> Any:
        if isinstance(data, str) and data != "evaluation":
            raise ValueError("must be the word evaluation, or a mapping such as {learn: 14d}")
        return {"evaluation": True} if data == "evaluation" else data

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.end is not None:
            if self.start is None:
                raise At("to", "needs from beside it")
            if self.end.timestamp() <= self.start.timestamp():
                raise At("to", "must be later than from; the period runs up to, not including, this time")
            if {"learn", "prevalence"} & self.model_fields_set:
                raise At("to", "does not go with learn or prevalence; keep one")
        if self.evaluation and len(self.model_fields_set) > 1:
            raise At("evaluation", "does not go with other keys; write reference: evaluation")
        return self


def by_class(values: Mapping[str, float], classes: Sequence[str]) -> list[float]:
    """The values in the order of `classes`, with 0 for a class that is left out."""
    found = {index_of(name, classes): value for name, value in values.items()}
    return [found.get(index, 0.0) for index in range(len(classes))]


def class_mix(shares: Mapping[str, float], classes: Sequence[str], key: str = "prevalence") -> list[float]:
    """A share for every class. One class may be left out, and takes the rest."""
    _check_names(key, shares, classes)
    total, missing = sum(shares.values()), len(classes) - len(shares)
    if missing > 1:
        raise At(key, f"must give the share of all but one of {listed(classes)}")
    if not all(shares.values()) or (missing and total >= 1):
        raise At(key, "must leave every class a share above 0")
    if not missing and abs(total - 1) > 0.011:
        raise At(key, f"sums to {total:g}, not 1; leave one class out, and it takes the rest")
    return [(share or 1 - total) if missing else share / total for share in by_class(shares, classes)]


def _check_names(key: str, names: Iterable[str], classes: Sequence[str]) -> None:
    seen = set()
    for name in names:
        index = index_of(name, classes)
        if index is None:
            raise At(f"{key}.{name}", f"is not one of the classes {listed(classes)}; fix the name")
        if index in seen:
            raise At(f"{key}.{name}", f"names the class {quoted(classes[index])} again; keep one")
        seen.add(index)


def _check_covered(key: str, names: Iterable[str], classes: Sequence[str]) -> None:
    given = {index_of(name, classes) for name in names}
    if missing := [name for index, name in enumerate(classes) if index not in given]:
        raise At(key, f"has nothing for {listed(missing)}; every class needs a recall")
