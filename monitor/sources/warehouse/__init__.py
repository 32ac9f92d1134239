"""Counting inside the user's engine: its tables (table), the one query (query), and what has changed (pull)."""

from monitor.sources.warehouse.pull import Warehouse

__all__ = ["Warehouse"]
