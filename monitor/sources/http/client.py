"""One GET, with what httpx leaves to its caller: a deadline, a size cap, retries, and credentials for one origin."""

import re
import ssl
import zlib
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

import httpx
import tenacity

from monitor import __version__
from monitor.config.sources import HttpSource
from monitor.errors import InputError, PriorwatchError, explain
from monitor.spelling import DAY, format_duration

_ATTEMPTS, _REDIRECTS = 5, 5
_BACK_OFF = tenacity.wait_exponential(multiplier=0.5) + tenacity.wait_random(0, 0.25)


@dataclass(frozen=True)
class Timer:
    monotonic: Callable[[], float]
    sleep: Callable[[float], None]


@dataclass(frozen=True)
class Answer:
    #: After redirects, as relative links start from there.
    url: httpx.URL
    status: int
    body: bytes
    next_link: str | None


class Refused(PriorwatchError):
    """The message holds no URL and nothing that the server wrote: either may hold a credential."""


class OutOfTime(Refused):
    pass


class Busy(Refused):
    """A fault that may pass. `wait` is the time that the server asked for."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class Client:
    def __init__(self, config: HttpSource, timer: Timer, clock: Callable[[], float]) -> None:
        self._config, self._timer, self._clock = config, timer, clock
        self._deadline = timer.monotonic() + config.timeout
        try:
            written = httpx.URL(config.address)
            self._http = httpx.Client(verify=not config.ca_file or ssl.create_default_context(cafile=config.ca_file))
        except OSError as error:
            raise InputError(f"{config.ca_file}: {explain(error)}; ca_file must be a PEM file") from None
        except httpx.InvalidURL:
            raise InputError(f"{config.place}: not a URL; check the source's url") from None
        self.url = written.copy_with(userinfo=b"")
        self._credentials = _credentials(config, written)

    def close(self) -> None:
        self._http.close()

    def get(self, url: httpx.URL) -> Answer:
        def pause(attempt: tenacity.RetryCallState) -> float:
            fault = attempt.outcome.exception() if attempt.outcome else None
            return max(_BACK_OFF(attempt), fault.wait if isinstance(fault, Busy) else 0)

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Busy),
            wait=pause,
            stop=lambda attempt: attempt.attempt_number >= _ATTEMPTS or attempt.upcoming_sleep >= self._time_left(),
            sleep=self._timer.sleep,
            reraise=True,
        )(self._attempt, url)

    def _attempt(self, url: httpx.URL) -> Answer:
        try:
            for _ in range(_REDIRECTS + 1):
                with closing(self._http.send(self._request(url), stream=True)) as response:
                    if not response.has_redirect_location:
                        self._check_status(response)
                        link = _next_link(response.headers.get("link", ""))
                        return Answer(url, response.status_code, self._body(response), link)
                    url = follow(url, response.headers["location"])
        except httpx.ConnectError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Refused(f"its certificate is not trusted ({explain(error)}); set ca_file") from None
            raise Busy(f"cannot connect ({explain(error)}); check the url and the server") from None
        except httpx.HTTPError as error:
            self._time_left()
            raise Busy(f"the connection failed ({type(error).__name__}); check the server") from None
        raise Refused(f"redirects more than {_REDIRECTS} times; check the url")

    def _request(self, url: httpx.URL) -> httpx.Request:
        """Built apart from the client, which would add the cookies of another port."""
        headers = httpx.Headers({"User-Agent": f"priorwatch/{__version__}", "Accept-Encoding": "gzip"})
        headers["Accept"] = "application/json, application/x-ndjson, */*;q=0.1"
        headers.update(self._credentials if self._is_own(url) else {})
        timeout = httpx.Timeout(left := self._time_left(), connect=min(left, 10))
        return httpx.Request("GET", url, headers=headers, extensions={"timeout": timeout.as_dict()})

    def _is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    def _check_status(self, response: httpx.Response) -> None:
        status = response.status_code
        answered = f"answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip()
        if status in (408, 429) or status >= 500:
            wait = self._retry_after(response.headers.get("retry-after", ""))
            raise Busy(f"{answered}; check the server, or poll less often", wait)
        if status in (401, 403) and not self._is_own(response.url):
            raise Refused(f"led to another origin, which gets no credentials and {answered}; make url that origin")
        if not response.is_success:
            raise Refused(f"{answered}; check the {'credentials' if status in (401, 403) else 'url'}")

    def _retry_after(self, value: str) -> float:
        if value.isascii() and value.isdigit():
            return min(float(value), DAY)
        with suppress(ValueError):
            moment = parsedate_to_datetime(value)
            return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - self._clock(), 0), DAY)
        return 0

    def _body(self, response: httpx.Response) -> bytes:
        """httpx would inflate a whole chunk, of any size, before it could be measured."""
        encoding, most = response.headers.get("content-encoding", "identity").lower(), self._config.max_size
        if encoding not in ("identity", "gzip", "deflate"):
            raise Refused("answered in a compression that was not offered; have it send gzip or none")
        inflater, body = zlib.decompressobj(32 + zlib.MAX_WBITS), bytearray()
        for chunk in response.iter_raw():
            self._time_left()
            while chunk and encoding != "identity" and len(body) <= most:
                inflater = zlib.decompressobj(32 + zlib.MAX_WBITS) if inflater.eof else inflater
                try:
                    body += inflater.decompress(chunk, most + 1 - len(body))
                except zlib.error:
                    raise Busy("answered with damaged gzip; check the server") from None
                chunk = inflater.unused_data
            body += chunk
            if len(body) > most:
                raise Refused(f"a page is larger than {most:,} bytes; ask for smaller pages, or raise max_size")
        if encoding != "identity" and response.num_bytes_downloaded and not inflater.eof:
            raise Busy("answered with gzip that is cut short; check the server")
        return bytes(body)

    def _time_left(self) -> float:
        if (left := self._deadline - self._timer.monotonic()) <= 0:
            raise OutOfTime(
                f"not read to its end in {format_duration(self._config.timeout)}; check the server, or raise timeout"
            )
        return left


def follow(base: httpx.URL, link: str) -> httpx.URL:
    with suppress(httpx.InvalidURL, ValueError):
        if (url := base.join(link).copy_with(userinfo=b"", fragment=None)).scheme in ("http", "https"):
            return url
    raise Refused("gave a link that is no HTTP URL; check next, and set next_param if it is a token")


def _credentials(config: HttpSource, url: httpx.URL) -> dict[str, str]:
    headers = {name: value.get_secret_value() for name, value in config.headers.items()}
    if config.api_key:
        headers[config.api_key_header] = config.api_key.get_secret_value()
    if config.bearer_token:
        headers["Authorization"] = f"Bearer {config.bearer_token.get_secret_value()}"
    if config.username is not None or url.userinfo:
        password = config.password.get_secret_value() if config.password else url.password
        headers["Authorization"] = (
            "Basic " + b64encode(f"{config.username or url.username}:{password}".encode()).decode()
        )
    return headers


def _next_link(header: str) -> str | None:
    """httpx cuts a link at its first semicolon, and does not know that a link may have several relations."""
    for link, parameters in re.findall(r'<([^>]*)>((?:"[^"]*"|[^,"<])*)', header):
        relations = re.search(r"""(?i);\s*rel\s*=\s*["']?([^"';]*)""", parameters)
        if relations and "next" in relations[1].lower().split():
            return str(link).strip()
    return None
