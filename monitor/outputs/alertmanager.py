"""Push alerts to every Alertmanager replica."""

import logging
import ssl
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import httpx

from monitor.config.root import Alertmanager
from monitor.errors import InputError, explain
from monitor.outputs.catalogue import ALERTS, reaches, severity_of
from monitor.outputs.links import page_path
from monitor.spelling import MINUTE, printable
from monitor.stats.snapshot import Alert

log = logging.getLogger(__name__)

#: An alert that is not sent again lapses as resolved, so this is how long a restart may take.
LIFETIME = 15 * MINUTE
_PATH = "/api/v2/alerts"


def _postable(
    model: str, alert: Alert, labels: Mapping[str, str], link: str | None, runbook: str | None, now: float
) -> dict[str, Any]:
    """The label set is the alert's identity, so figures go in the annotations only."""
    kind = ALERTS[alert.name]
    own = {"alertname": kind.alertname, "model": model, "segment": alert.segment}
    own["severity"] = severity_of(alert)
    subject = model if alert.segment == "all" else f"{model} ({alert.segment})"
    end = now + LIFETIME if alert.end is None else alert.end
    return {
        "labels": {**labels, **own, **({} if alert.label is None else {"class": alert.label})},
        "annotations": {
            # Receivers pass these on to terminals and mail headers.
            "summary": printable(f"{subject}: {kind.summary}"),
            "description": printable(alert.description),
            **({"runbook_url": f"{runbook}#{alert.name}"} if runbook else {}),
        },
        "startsAt": datetime.fromtimestamp(min(alert.start, now, end), UTC).isoformat(),
        "endsAt": datetime.fromtimestamp(end, UTC).isoformat(),
        **({"generatorURL": f"{link.rstrip('/')}/{page_path(model, alert.segment)}"} if link else {}),
    }


class Pusher:
    def __init__(self, config: Alertmanager) -> None:
        self.config = config
        try:
            self._verify = (
                ssl.create_default_context(cafile=config.ca_file) if config.ca_file else httpx.create_ssl_context()
            )
            self._urls = [httpx.URL(url.get_secret_value()) for url in config.urls]
        except OSError as error:
            raise InputError(f"{config.ca_file}: {explain(error)}; alertmanager.ca_file must be a PEM file") from None
        except (httpx.InvalidURL, ValueError):
            raise InputError("alertmanager.urls: one is not a URL; write it as http://HOST:PORT") from None
        self._faults: dict[int, str | None] = {}

    def push(
        self,
        alerts: Iterable[tuple[str, Alert, Mapping[str, str]]],
        link: str | None,
        now: float,
        runbook: str | None = None,
    ) -> list[bool]:
        """Whether each replica took them. An empty list is sent too: it shows that the way is open."""
        chosen = [
            _postable(model, alert, {**self.config.external_labels, **labels}, link, runbook, now)
            for model, alert, labels in alerts
            if reaches(severity_of(alert), self.config.min_severity)
        ]
        with ThreadPoolExecutor(len(self._urls)) as pool:
            faults = list(pool.map(lambda url: self._post(url, chosen), self._urls))
        for index, (url, fault) in enumerate(zip(self._urls, faults, strict=True)):
            # Only host and port are named: the rest of a URL may hold a secret.
            if fault and fault != self._faults.get(index):
                log.error("Alertmanager at %s: %s; check alertmanager.urls. Trying again", url.netloc.decode(), fault)
            elif not fault and self._faults.get(index):
                log.info("Alertmanager at %s takes alerts again", url.netloc.decode())
            self._faults[index] = fault
        return [fault is None for fault in faults]

    def _post(self, url: httpx.URL, alerts: Sequence[dict[str, Any]]) -> str | None:
        config = self.config
        auth = (config.username, config.password.get_secret_value()) if config.username and config.password else None
        token = config.bearer_token
        headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        target = url.copy_with(path=url.path.rstrip("/").removesuffix(_PATH) + _PATH)
        try:
            # The body is never read, so an endless or huge one costs nothing.
            with httpx.stream(
                "POST", target, json=alerts, auth=auth, headers=headers, verify=self._verify, timeout=5
            ) as reply:
                if not reply.is_success:
                    return f"answered {reply.status_code}"
                return "answered with a web page" if "html" in reply.headers.get("content-type", "") else None
        except httpx.ConnectError as error:
            return explain(error)
        except httpx.HTTPError as error:
            return type(error).__name__
