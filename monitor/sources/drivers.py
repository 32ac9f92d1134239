"""Drivers are optional and slow to import, so each is loaded when a source first needs it."""

from importlib import import_module
from typing import Any

from monitor.errors import InputError


def driver(module: str, extra: str, user: str) -> Any:
    """`user` is the place and the thing that needs the module."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{user} needs the package {error.name or module}; {install_extra(extra)}") from None


def install_extra(extra: str) -> str:
    return f"install it with pip install '.[{extra}]' in priorwatch's source folder"
