"""Outcomes in files: find them (listing), tell what is new (pull), cut it up (content), parse it (formats)."""

from monitor.sources.files.header import find_columns
from monitor.sources.files.pull import Files

__all__ = ["Files", "find_columns"]
