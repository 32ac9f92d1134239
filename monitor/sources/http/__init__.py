"""Outcomes from an HTTP API: fetch one answer (client), read it (page), and follow the pages (pull)."""

from monitor.sources.http.pull import Http

__all__ = ["Http"]
