"""The settings of the daemon as a whole."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from monitor.config.fields import Address, At, Duration, Labels, OneOrMore, RelativePath, Section
from monitor.config.model import Model


def _url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    # An "@" after the host is the tail of a password with a "/" in it, which logs would then show.
    if not valid or "@" in parts.path + parts.query + parts.fragment or not url.isprintable() or " " in url:
        raise ValueError("is not a URL; write it as http://HOST:PORT, with any password percent-encoded")
    return url


def _link(url: str) -> str:
    if "@" in urlsplit(_url(url)).netloc or "#" in url:
        raise ValueError("is shown in every alert; write it with no login and no #")
    return url


Link = Annotated[str, AfterValidator(_link)]
SecretUrl = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(_url(url.get_secret_value())))]


class Login(Section):
    """Basic or bearer authentication, or neither."""

    username: str | None = None
    password: SecretStr | None = None
    bearer_token: SecretStr | None = None

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("needs both username and password, or neither")
        # An empty variable or file must not turn authentication off.
        for key in Login.model_fields:
            if (value := getattr(self, key)) is not None and len(value) == 0:
                raise At(key, "is empty; give it a value or remove it")
        if self.username and ":" in self.username:
            raise At("username", "has a colon, which basic authentication cannot carry; choose another")
        if self.username and self.bearer_token:
            raise At("bearer_token", "and username are both set; keep one")
        if self.bearer_token and not all(" " < c <= "~" for c in self.bearer_token.get_secret_value()):
            raise At("bearer_token", "must be printable ASCII with no spaces; check its value")
        return self


class Alertmanager(Login):
    urls: Annotated[tuple[SecretUrl, ...], OneOrMore, Field(min_length=1)]
    min_severity: Literal["info", "warning", "critical"] = "warning"
    external_labels: Labels = Field(default_factory=dict)
    ca_file: RelativePath | None = None


class Web(Login):
    cert_file: RelativePath | None = None
    key_file: RelativePath | None = None
    enable_reload: bool = False

    @model_validator(mode="before")
    @classmethod
    def _no_blanks(cls, data: object) -> object:
        """Elsewhere a key with no value means its default. Here that would leave the listener open."""
        if isinstance(data, dict) and (blank := [key for key, value in data.items() if value is None]):
            raise At(blank[0], "is empty; give it a value or remove it")
        return data

    @model_validator(mode="after")
    def _whole_pair(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            given, missing = ("cert_file", "key_file") if self.cert_file else ("key_file", "cert_file")
            raise At(given, f"needs {missing} beside it; set both to serve TLS, or neither")
        return self


class Config(Section):
    listen: Address = "127.0.0.1:10763"
    web: Web = Web()
    external_url: Link | None = None
    runbook_url: Link | None = None
    state_dir: RelativePath = Field(Path("state"), validate_default=True)
    interval: Duration = 60.0
    alertmanager: Alertmanager | None = None
    models: Annotated[tuple[Model, ...], Field(min_length=1)]

    @model_validator(mode="after")
    def _distinct_models(self) -> Self:
        # Names become file names, and some file systems ignore case.
        names = [model.name.casefold() for model in self.models]
        for index, name in enumerate(names):
            if name in names[:index]:
                raise At(f"models.{index}.name", "is used by an earlier model; give each its own name")
        return self
