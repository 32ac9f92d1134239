"""Where outcomes and labels come from, and what their columns are called."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    PrivateAttr,
    SecretStr,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from monitor.config.fields import At, Duration, Encoding, Name, RelativePath, Section, TimeFormat, Timezone
from monitor.spelling import HOUR, MINUTE, listed

_SCHEME = r"[a-zA-Z][a-zA-Z0-9_+.-]+://"


class _Source(Section):
    timezone: Timezone = "UTC"
    timestamp_format: TimeFormat | None = None
    timeout: Duration = 5.0 * MINUTE


def _path_or_url(value: Any, info: ValidationInfo) -> Path | str:
    if isinstance(value, str) and re.match(_SCHEME, value):
        if re.search(r"://[^/]*:.*@|^http.*\?.*=", value):
            raise ValueError("holds a credential, which logs would show; move it to storage_options")
        return value
    path: Path = TypeAdapter(RelativePath).validate_python(value, context=info.context)
    return path


class FilesSource(_Source):
    kind: Literal["files"] = "files"
    #: Text is the URL of an object store.
    path: Annotated[Path | str, PlainValidator(_path_or_url)]
    encoding: Encoding = "utf-8"
    sheet: Name | None = None
    storage_options: dict[Name, SecretStr] = Field(default_factory=dict)

    @property
    def place(self) -> str:
        return str(self.path)


class RemoteSource(_Source):
    """A source behind a URL, whose rows carry a `cursor` that rises as they are written."""

    url: SecretStr | None = None
    password: SecretStr | None = None
    cursor: Name | None = None
    overlap: Duration = 10.0 * MINUTE
    rescan: Duration | None = None

    @property
    def address(self) -> str:
        """The URL as written, credentials included."""
        assert self.url is not None
        return self.url.get_secret_value()

    @property
    def server(self) -> str:
        """The part of the URL that may be shown."""
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    def scrub(self, message: str) -> str:
        """A library's message, without any credential that it may have echoed."""
        parts = urlsplit(self.address)
        secrets = [parts.password, *re.findall(r"(?i)(?:pass|pwd|token|secret|key)\w*=([^&;]+)", self.address)]
        secrets += [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            message = message.replace(secret, "***").replace(unquote(secret), "***")
        return message

    @model_validator(mode="after")
    def _check_url(self) -> Self:
        if self.url is None:
            raise At("url", "is missing; add it")
        try:
            parts = urlsplit(self.address)
            # An "@" after the host is the tail of a password with a "/" in it, which logs would then show.
            # A feed's query may hold an address, but a database's with no login before it is a cut password.
            query = "" if parts.scheme.startswith("http") or "@" in parts.netloc else parts.query
            cut = (":" in parts.netloc and "@" in parts.path + query + parts.fragment) or parts.netloc.count("@") > 1
            valid = re.match(_SCHEME, self.address) and not cut
            valid = valid and self.address.isprintable() and ("," in parts.netloc or parts.port != 0)
        except ValueError:
            valid = False
        if not valid:
            raise At("url", "is not a URL; write it as SCHEME://USER:PASSWORD@HOST/PATH, with the password %-encoded")
        return self


class TableSource(RemoteSource):
    table: Name | None = None
    query: Name | None = None
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """What the path of a SQLite file is relative to."""
        return self._folder

    @property
    def place(self) -> str:
        database = re.split("[;=]", urlsplit(self.address).path)[0]
        return f"{f'table {self.table}' if self.table else 'the query'} at {self.server}{database}"

    @model_validator(mode="after")
    def _one_relation(self, info: ValidationInfo) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("needs either table or query; keep one")
        self._folder = (info.context or {}).get("folder", Path())
        return self


class SqlSource(TableSource):
    kind: Literal["sql"] = "sql"


def _size(value: Any) -> int:
    if not (found := re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([kMG])(i?)B", str(value))):
        raise ValueError("is not a size; write a number and a unit, such as 500kB or 64MB")
    return int(Decimal(found[1]) * (1024 if found[3] else 1000) ** ("kMG".index(found[2]) + 1))


def _expression(expression: str) -> str:
    import jmespath

    try:
        jmespath.compile(expression)
    except ValueError:
        raise ValueError('is not JMESPath; write it as data.items, and quote odd keys, as in "@odata.next"') from None
    return expression


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name):
        raise ValueError("is not the name of a header; use letters, digits and hyphens")
    return name


Expression = Annotated[Name, AfterValidator(_expression)]
HeaderName = Annotated[str, AfterValidator(_header_name)]


class HttpSource(RemoteSource):
    kind: Literal["http"] = "http"
    records: Expression | None = None
    next: Expression | None = None
    next_param: Name | None = None
    since_param: Name | None = None
    username: str | None = None
    bearer_token: SecretStr | None = None
    api_key: SecretStr | None = None
    api_key_header: HeaderName = "X-API-Key"
    headers: dict[HeaderName, SecretStr] = Field(default_factory=dict)
    ca_file: RelativePath | None = None
    max_size: Annotated[int, BeforeValidator(_size)] = 64_000_000

    @property
    def place(self) -> str:
        return self.server

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        parts = urlsplit(self.address)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise At("url", "must start with http:// or https:// and a host")
        if (self.username is None) != (self.password is None):
            raise ValueError("needs both username and password, or neither")
        if self.bearer_token and (self.username or parts.username):
            raise At("bearer_token", "and a user name are both set; keep one")
        if self.next_param and not self.next:
            raise At("next_param", "needs next beside it: where the answer holds the token")
        for key in self.model_fields_set & {"cursor", "overlap", "rescan"}:
            if not self.since_param:
                raise At(key, "needs since_param beside it; without one, every pull reads all the pages")
        values = {"bearer_token": self.bearer_token, "api_key": self.api_key}
        for key, secret in (values | {f"headers.{name}": value for name, value in self.headers.items()}).items():
            if secret is not None and not re.fullmatch(r"[!-~]([ -~]*[!-~])?", secret.get_secret_value()):
                raise At(key, "must be one line of printable ASCII; check its value")
        return self


class WarehouseSource(TableSource):
    kind: Literal["warehouse"] = "warehouse"
    timeout: Duration = 1.0 * HOUR
    recount: Duration | None = None
    every: Duration | None = None

    def check_joinable(self, labels: _Source) -> None:
        if not isinstance(labels, WarehouseSource) or (labels.url, labels.timezone) != (self.url, self.timezone):
            raise At("labels.source", "is joined inside the warehouse; give it the source's kind, url and timezone")

    @model_validator(mode="after")
    def _known_engine(self) -> Self:
        if urlsplit(self.address).scheme not in ("postgresql", "postgres", "sc"):
            raise At("url", "must start with postgresql:// or sc://; for another database, use kind: sql")
        if self.timestamp_format:
            raise At("timestamp_format", "is not for a warehouse; cast the column to a timestamp in a query")
        return self


_AnySource = FilesSource | SqlSource | HttpSource | WarehouseSource
KINDS: dict[str, type[_AnySource]] = {
    "files": FilesSource,
    "sql": SqlSource,
    "http": HttpSource,
    "warehouse": WarehouseSource,
}


def _by_kind(value: Any, info: ValidationInfo) -> _AnySource:
    """A tagged union would put the kind into the key that an error names."""
    if isinstance(value, _AnySource):
        return value
    kind = (value.get("kind") if isinstance(value, dict) else None) or "files"
    if not isinstance(kind, str) or kind not in KINDS:
        raise At("kind", f"must be one of {listed(KINDS)}")
    if isinstance(value, dict) and "url" in value and not value.get("kind"):
        raise At("kind", f"is missing; add one of {listed(KINDS)}")
    return KINDS[kind].model_validate(value, context=info.context)


SourceConfig = Annotated[_AnySource, PlainValidator(_by_kind)]


class Columns(Section):
    id: Name = "id"
    timestamp: Name = "timestamp"
    predicted: Name = "predicted"
    actual: Name = "actual"
    score: Name = "score"
    labelled_at: Name = "labelled_at"
    count: Name | None = None
    weight: Name | None = None
