"""Failures that a user can act on. Each message gives the place, the cause and the remedy."""


class PriorwatchError(Exception):
    """The work failed."""

    exit_code = 1


class InputError(PriorwatchError, ValueError):
    """A config, an option or a file is wrong."""

    exit_code = 2


def explain(error: BaseException) -> str:
    """The cause of a library's error in one line, without its hints and stack."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[:1].lower() + error.strerror[1:]
    # DuckDB wraps a failed checkpoint in advice that is not for our users.
    return str(error).strip().partition("\n")[0].rpartition("Original error: ")[2] or type(error).__name__
