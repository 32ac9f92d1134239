"""Ask a running daemon for its status."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import httpx
from pydantic import BaseModel, Field, ValidationError

from monitor.config.fields import split_address
from monitor.config.root import Config
from monitor.errors import InputError, PriorwatchError, explain
from monitor.outputs.access import login
from monitor.outputs.catalogue import Severity

_PATH = "/api/v1/status"
_SECONDS = 10
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_Verdict = Literal["learning", "unknown", "steady", "prior_moved", "model_worse", "both"]


class _Alert(BaseModel):
    alert: str
    segment: str
    label: str | None = Field(alias="class")
    severity: Severity
    description: str


class _Model(BaseModel):
    name: str
    verdict: _Verdict
    summary: str | None
    notes: list[str]
    segments: dict[str, _Verdict]
    alerts: list[_Alert]


class _Status(BaseModel):
    """The part of the answer that the terminal shows. Any program may be behind a port."""

    ready: bool
    models: list[_Model]


@dataclass(frozen=True)
class Target:
    url: httpx.URL = field(repr=False)
    authorization: str | None = field(default=None, repr=False)
    #: The certificate that the config gives the daemon.
    certificate: Path | None = None
    #: Whether the address came from the user, and so may be a proxy's.
    given: bool = False

    @staticmethod
    def of(address: str | None, config: Config | None) -> "Target":
        certificate = config.web.cert_file if config else None
        scheme = "https" if certificate else "http"
        url = _parsed(address, scheme) if address else _listening(config, scheme)
        if certificate and url.scheme == "http":
            raise InputError("the config has TLS, and its login is not sent without it; begin the URL with https://")
        kind, credentials = login(config.web) if config else (None, "")
        return Target(url, kind and f"{kind} {credentials}", certificate, bool(address))

    @property
    def place(self) -> str:
        """Only host and port are named: the rest of a URL may hold a secret."""
        return f"{self.url.scheme}://{self.url.netloc.decode()}"


def _listening(config: Config | None, scheme: str) -> httpx.URL:
    host, port = split_address(config.listen if config else Config.model_fields["listen"].default)
    if not port:
        raise InputError("listen has port 0, so only the daemon's log knows the address; give it as the URL")
    return httpx.URL(scheme=scheme, host=_EVERYWHERE.get(host, host), port=port)


def _parsed(address: str, scheme: str) -> httpx.URL:
    try:
        url = httpx.URL(address if "://" in address else f"{scheme}://{address}")
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    # An "@" after the host is the tail of a password with a "/" in it, whose head would be shown as the port.
    stray = b"@" in url.raw_path or "@" in url.fragment
    if url.scheme not in ("http", "https") or not url.host or stray or not 0 <= (url.port or 0) < 2**16:
        raise InputError("the address is not a URL; write it as http://HOST:PORT, with any password percent-encoded")
    return url


def fetch_status(target: Target) -> dict[str, Any]:
    url = target.url.copy_with(path=target.url.path.rstrip("/").removesuffix(_PATH) + _PATH)
    headers = {"Authorization": target.authorization} if target.authorization else {}
    try:
        reply = httpx.get(url, headers=headers, verify=_trust(target), timeout=_SECONDS, trust_env=False)
    except (httpx.HTTPError, UnicodeError) as error:
        raise PriorwatchError(f"{target.place}: {_why(error)}") from None
    if reply.status_code == 401:
        raise PriorwatchError(f"{target.place}: the login is wrong or missing; give the daemon's config with --config")
    try:
        _Status.model_validate_json(reply.content)
    except ValidationError:
        raise PriorwatchError(
            f"{target.place}: answered {reply.status_code}, but not with a priorwatch status; check the address"
        ) from None
    return reply.json()  # type: ignore[no-any-return]


def _why(error: Exception) -> str:
    cause = re.sub(r"^\[.*?\] | \(_ssl.*", "", explain(error)).lower()
    if isinstance(error, httpx.TimeoutException):
        return f"no answer in {_SECONDS} s; check the address, and the daemon's log"
    if "certificate verify failed" in cause:
        return f"{cause}; give the daemon's config with --config, or name its authority in SSL_CERT_FILE"
    if isinstance(error, httpx.ConnectError) and "SSL" not in str(error):
        return f"no daemon answers ({cause}); start one with `priorwatch run`, or give its URL or --config"
    return f"{cause.rstrip('.')}; check the address, and whether it takes http or https"


def _trust(target: Target) -> ssl.SSLContext:
    """At the config's own address, only the config's own certificate is trusted, whichever names it bears."""
    usual = target.given and target.url.scheme == "https"
    context = ssl.create_default_context() if usual else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if target.certificate:
        try:
            # The rest of the chain is its authority, which vouches for strangers too.
            chain = target.certificate.read_text("latin-1")
            context.load_verify_locations(cadata=re.findall(r"(?s)-+BEGIN CERT.*?END CERTIFICATE-+", chain)[0])
        except (OSError, IndexError) as error:
            cause = explain(error) if isinstance(error, OSError) else "holds no certificate"
            raise InputError(f"{target.certificate}: {cause}; check web.cert_file") from None
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.check_hostname = usual
    return context
