"""priorwatch: did the prior move, or did the model get worse?"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import evaluate, project

__version__ = "0.1.0"
__all__ = ["evaluate", "project"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `priorwatch --help` does not wait for numpy.
    if name in __all__:
        from monitor import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
