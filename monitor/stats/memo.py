"""From one cycle to the next little changes but the open bucket, so work on the closed ones is remembered."""

from collections import OrderedDict
from collections.abc import Callable
from functools import wraps
from threading import Lock
from typing import ParamSpec, TypeVar

import numpy as np
from xxhash import xxh3_128

from monitor.stats.arrays import parts

P = ParamSpec("P")
T = TypeVar("T")

_KEPT = 256


def remembered(pure: Callable[P, T]) -> Callable[P, T]:
    """For a function of positional arrays and numbers whose result is small, and is never changed in place."""
    results: OrderedDict[bytes, T] = OrderedDict()
    lock = Lock()

    @wraps(pure)
    def recall(*args: P.args, **kwargs: P.kwargs) -> T:
        digest = xxh3_128()
        for value in (*args, *kwargs.values()):
            array = np.atleast_1d(np.asarray(value))
            digest.update(f"{array.dtype.char}{array.shape}".encode())
            for part in parts(len(array), array[:1].size):
                digest.update(array[part].tobytes())
        with lock:
            result = results.pop(key := digest.digest(), None)
        if result is None:
            result = pure(*args, **kwargs)
        with lock:
            results[key] = result
            if len(results) > _KEPT:
                results.popitem(last=False)
        return result

    return recall
