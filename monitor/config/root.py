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


Url = Annotated[str, AfterValidator(_url)]
SecretUrl = Annotated[SecretStr, AfterValidator(lambda url: SecretStr(_url(url.get_secret_value())))]


class Alertmanager(Section):
    urls: Annotated[tuple[SecretUrl, ...], OneOrMore, Field(min_length=1)]
    min_severity: Literal["info", "warning", "critical"] = "warning"
    external_labels: Labels = Field(default_factory=dict)
    username: str | None = None
    password: SecretStr | None = None
    bearer_token: SecretStr | None = None
    ca_file: RelativePath | None = None

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("needs both username and password, or neither")
        if self.username and self.bearer_token:
            raise At("bearer_token", "and username are both set; keep one")
        if self.bearer_token and not all(" " < c <= "~" for c in self.bearer_token.get_secret_value()):
            raise At("bearer_token", "must be printable ASCII with no spaces; check its value")
        return self


class Config(Section):
    listen: Address = "127.0.0.1:10763"
    external_url: Url | None = None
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
