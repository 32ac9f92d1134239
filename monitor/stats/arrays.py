"""Array types, and the small operations that the formulas share."""

import math
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Bools = NDArray[np.bool_]
T = TypeVar("T")

_AT_ONCE = 40_000


def ratio(part: ArrayLike, whole: ArrayLike, empty: float = np.nan) -> Floats:
    whole = np.asarray(whole)
    # Dividing under a mask takes several times as long.
    if np.count_nonzero(zero := whole == 0):
        return np.where(zero, empty, np.divide(part, whole + zero))
    return np.asarray(np.divide(part, whole))


def shift(p: ArrayLike, factor: ArrayLike) -> Floats:
    """The probability whose odds are those of p times `factor`."""
    p = np.asarray(p, float)
    return ratio(p * factor, 1 - p + p * factor)


def narrow(values: ArrayLike) -> Ints:
    """Indices, or -1, in the smallest type that holds them. Widen them before any arithmetic."""
    values = np.asarray(values)
    return values.astype(np.min_scalar_type(-int(values.max()) - 2))


def diagonal(square: Floats) -> Floats:
    return np.diagonal(square, axis1=-2, axis2=-1)


def any_along(mask: Bools, axis: int | tuple[int, ...]) -> Bools:
    """`mask.any(axis)`, which numpy's types take for a possible scalar."""
    return np.asarray(mask.any(axis))


def last_true(mask: Bools) -> Ints:
    """For each place on the last axis, the index of the latest True at or before it, or -1."""
    return np.maximum.accumulate(np.where(mask, np.arange(mask.shape[-1]), -1), axis=-1)


def latch(turn_on: Bools, turn_off: Bools) -> Bools:
    """On from each `turn_on` until the next `turn_off`, along the last axis."""
    return last_true(turn_on) > last_true(turn_off & ~turn_on)


def starts(on: Bools) -> Bools:
    """Where a run of True begins, along the last axis."""
    return on & np.diff(on, axis=-1, prepend=False)


def runs(on: Bools) -> Ints:
    """For each run of True, its first index and the one after its last."""
    return np.flatnonzero(np.diff(on, prepend=False, append=False)).reshape(-1, 2)


def carry(values: NDArray[Any], mask: Bools) -> NDArray[Any]:
    """Each value replaced by the latest one where `mask` holds. Before the first, the result is arbitrary."""
    return np.take_along_axis(values, last_true(mask), axis=-1)


def running_sum(values: Floats) -> Floats:
    """Sums of the first 0, 1, … entries of the last axis, so that a span is a difference."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def sum_into(shape: tuple[int, ...], index: tuple[Ints | Bools, ...], values: Floats) -> Floats:
    places = index[0].astype(np.intp)
    for size, position in zip(shape[1:], index[1:], strict=True):
        places *= size
        places += position
    return np.bincount(places, values, math.prod(shape)).astype(float, copy=False).reshape(shape)


def parts(length: int, each: int) -> list[slice]:
    """An axis of entries with `each` values, in pieces that the cache holds. Large temporaries cost page faults."""
    stride = 1 + _AT_ONCE // max(each, 1)
    return [slice(first, first + stride) for first in range(0, length, stride)]


def take(record: T, index: Any) -> T:
    """A dataclass of arrays, with each array indexed on its first axis. Fields that share an array still do."""
    values = [getattr(record, name) for name in record.__dataclass_fields__]  # type: ignore[attr-defined]
    arrays = {id(value): value for value in values if isinstance(value, np.ndarray)}
    taken = {key: array[index] for key, array in arrays.items()}
    return type(record)(*[taken.get(id(value), value) for value in values])


def concatenate(*records: T) -> T:
    names = [field.name for field in fields(records[0])]  # type: ignore[arg-type]
    return type(records[0])(*(np.concatenate([getattr(record, name) for record in records]) for name in names))
