"""Who may talk to the listener, and under which certificate."""

import ssl
from base64 import b64encode
from dataclasses import dataclass, field
from hmac import compare_digest
from pathlib import Path

from monitor.config.root import Web
from monitor.errors import InputError, explain


@dataclass(frozen=True)
class Access:
    tls: ssl.SSLContext | None = None
    #: The scheme of the Authorization header that is asked for, and what must follow it.
    scheme: str | None = None
    credentials: str = field(default="", repr=False)
    may_reload: bool = False

    @staticmethod
    def of(config: Web) -> "Access":
        tls = _context(config.cert_file, config.key_file) if config.cert_file and config.key_file else None
        return Access(tls, *login(config), config.enable_reload)

    def admits(self, authorization: str) -> bool:
        if self.scheme is None:
            return True
        scheme, _, given = authorization.partition(" ")
        return scheme.lower() == self.scheme.lower() and compare_digest(
            given.strip().encode(), self.credentials.encode()
        )


def login(config: Web) -> tuple[str | None, str]:
    """The two parts of the Authorization header that the listener asks for."""
    if config.password:
        return "Basic", b64encode(f"{config.username}:{config.password.get_secret_value()}".encode()).decode()
    return ("Bearer", config.bearer_token.get_secret_value()) if config.bearer_token else (None, "")


def _context(certificate: Path, key: Path) -> ssl.SSLContext:
    # OpenSSL does not say which of the two files it could not read.
    for setting, path in (("cert_file", certificate), ("key_file", key)):
        try:
            path.open("rb").close()
        except OSError as error:
            raise InputError(f"{path}: {explain(error)}; check web.{setting}") from None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With no password given, an encrypted key would prompt on the terminal and hang the start.
        context.load_cert_chain(certificate, key, password="")
    except OSError:
        raise InputError(
            f"{certificate} and {key}: not a certificate and its key; web.cert_file and web.key_file must be "
            "a matching pair of PEM files, with no passphrase"
        ) from None
    return context
