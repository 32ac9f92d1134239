"""The records in one answer, and the way to the next."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import jmespath
from pydantic_core import from_json

from monitor.config.sources import HttpSource
from monitor.sources.http.client import Answer, Refused
from monitor.spelling import text

#: The quick one takes no BOM, no UTF-16 and no half of a surrogate pair.
_PARSERS: Sequence[Callable[[bytes], Any]] = (partial(from_json, cache_strings="keys"), json.loads)


@dataclass(frozen=True)
class Page:
    records: list[dict[str, Any]]
    #: A link, or a token if `next_param` is set.
    next: str | None

    def column(self, key: str | None) -> Iterator[Any]:
        """Each record's value, or None."""
        return repeat(None, len(self.records)) if key is None else map(dict.get, self.records, repeat(key))


def read_page(answer: Answer, config: HttpSource) -> Page:
    # Where a document is due, taking nothing for the last page would move the cursor past the others.
    if answer.status == 204 or not (answer.body.strip() or config.records or config.next):
        return Page([], None if config.next else answer.next_link)
    document = _parse(answer.body)
    records = _search(config.records, document, "records") if config.records else document
    if config.records and not records:
        if isinstance(document, dict) and (document.get("errors") or document.get("error")):
            raise Refused("answered with an error and no records; check the server")
        # Go writes an empty list as null.
        records = [] if records is None and _has_path(document, config.records) else records
    # JSON Lines with one line is one object.
    if isinstance(records, dict) and not config.records:
        records = [records]
    if not isinstance(records, list):
        raise Refused("answered with no list of records; set records to where the list is in the answer")
    following = _search(config.next, document, "next") if config.next else answer.next_link
    if isinstance(following, dict | list) or following is True:
        raise Refused("answered with no link or token at next; set next to where one is in the answer")
    # Whatever is no object has no fields, and is rejected as a row.
    records = [record if isinstance(record, dict) else {} for record in records]
    return Page(records, None if following is False else text(following) or None)


def _has_path(document: Any, path: str) -> bool:
    for key in path.split("."):
        if not isinstance(document, dict) or key not in document:
            return False
        document = document[key]
    return True


def _parse(body: bytes) -> Any:
    for loads in _PARSERS:
        with suppress(ValueError, RecursionError):
            return loads(body)
        with suppress(ValueError, RecursionError):
            if records := [loads(line) for line in body.splitlines() if line.strip()]:
                return records
    kind = "a web page" if body.lstrip().startswith(b"<") else "something that is not JSON or JSON Lines in UTF-8"
    raise Refused(f"answered with {kind}; check the url and the credentials")


def _search(expression: str, document: Any, setting: str) -> Any:
    try:
        return jmespath.search(expression, document)
    except (ValueError, TypeError):
        raise Refused(f"answered with JSON that {setting} does not fit; check the expression") from None
