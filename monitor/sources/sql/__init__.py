"""Outcomes in a database: what to read (pull), and a read-only session for each kind of driver."""

from monitor.sources.sql.pull import Sql

__all__ = ["Sql"]
