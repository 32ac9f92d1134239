"""The listener of a real daemon: TLS, logins, reload and the runbook."""

import socket
import ssl
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from monitor.config.load import load_config
from monitor.cycle import Clock
from monitor.daemon import Daemon, Setup
from monitor.errors import InputError
from monitor.outputs.access import Access
from monitor.outputs.board import Board
from monitor.outputs.web import Listener, application
from tests.support.metrics import Metrics
from tests.support.programs import daemon, eventually, get, prometheus, query, webhook
from tests.support.site import COUNTED, EVALUATION, NOW, line

SECRET = "s3cret-Zq"
TLS = {"cert_file": "cert.pem", "key_file": "key.pem"}
BASIC, BEARER = {"username": "prom", "password": SECRET}, {"bearer_token": SECRET}
GUARDED = (
    "/",
    "/metrics",
    "/api/v1/status",
    "/model?name=m",
    "/-/reload",
    "/unknown",
    "/-/healthy/",
    "/-/ready/%2e%2e/%2e%2e/metrics",
)


def certify(folder):
    """Writes a new certificate from a new authority. Returns a client's context that trusts only that."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    issued = authority.issue_cert("127.0.0.1", "localhost")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.configure_trust(context)
    return context


def bearer(token):
    return {"headers": {"Authorization": f"Bearer {token}"}}


def post(url, **options):
    return httpx.post(url, trust_env=False, **options)


@contextmanager
def serving(site, **root):
    site.configure(root, columns={"count": "n"}, evaluation=EVALUATION)
    site.write("line.csv", COUNTED + line(2, 0))
    with Daemon(lambda: load_config(site.config), Clock(lambda: NOW)) as running:
        url = running.start("127.0.0.1:0")
        eventually(lambda: running.board.ready)
        yield url, running


@pytest.mark.parametrize(
    ("web", "right", "wrong", "scheme"),
    [
        (
            BASIC,
            {"auth": ("prom", SECRET)},
            [{"auth": ("prom", "x")}, {"auth": ("x", SECRET)}, bearer(SECRET)],
            "Basic",
        ),
        ({"username": "zoë", "password": "pä:ss"}, {"auth": ("zoë", "pä:ss")}, [{"auth": ("zoë", "pä")}], "Basic"),
        (
            BEARER,
            {"headers": {"Authorization": f"bearer {SECRET}"}},
            [bearer(SECRET[:-1]), bearer(SECRET + "x"), {"headers": {"Authorization": b"Bearer \xff"}}],
            "Bearer",
        ),
    ],
)
def test_login_guards_all_but_the_probes_and_the_runbook(site, web, right, wrong, scheme):
    with serving(site, web=web) as (url, _):
        for path in GUARDED:
            for options in ({}, *wrong):
                reply = get(url + path, **options)
                assert (reply.status_code, reply.headers["WWW-Authenticate"].split()[0]) == (401, scheme)
        for path in GUARDED[:4]:
            assert SECRET not in get(url + path, **right).raise_for_status().text
        assert [get(url + path).status_code for path in ("/-/healthy", "/-/ready", "/runbook")] == [200] * 3


def test_tls_serves_no_plain_text_and_idle_clients_block_nobody(site):
    trusting = certify(site.folder)
    with serving(site, web=TLS) as (url, _), ExitStack() as idle:
        address = ("127.0.0.1", httpx.URL(url).port)
        for _ in range(50):
            idle.enter_context(socket.create_connection(address))
        half = idle.enter_context(trusting.wrap_socket(socket.create_connection(address), server_hostname="localhost"))
        half.sendall(b"GET /metrics HTTP/1.1\r\n")
        assert Metrics(get(f"{url}/metrics", verify=trusting).text)("model_up") == 1
        with pytest.raises(httpx.TransportError):
            get(f"{url.replace('https', 'http')}/metrics")


@pytest.mark.parametrize(("web", "warns"), [({}, True), (TLS, True), (BEARER, True), (TLS | BEARER, False)])
def test_listening_everywhere_warns_unless_secured_and_links_by_host_name(site, caplog, web, warns):
    certify(site.folder)
    site.configure({"web": web})
    access = Access.of(load_config(site.config).web)
    with closing(Listener("0.0.0.0:0", application(Board(), lambda: access), lambda: access)) as listener:
        assert listener.link == listener.url.replace("0.0.0.0", socket.gethostname())
        assert ("open beyond this machine" in caplog.text) == warns


def test_reload_takes_on_a_new_certificate_and_token(site):
    old, token = certify(site.folder), site.folder / "token"
    token.write_text("first\n")
    with serving(site, web=TLS | {"bearer_token_file": "token"}) as (url, running):
        assert get(url, verify=old, **bearer("first")).status_code == 200
        new = certify(site.folder)
        token.write_text("second\n")
        assert running.reload() is None
        assert [get(url, verify=new, **bearer(given)).status_code for given in ("first", "second")] == [401, 200]
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            get(url, verify=old)


def test_failed_reload_keeps_the_certificate_and_the_login(site):
    trusting = certify(site.folder)
    with serving(site, web=TLS | BEARER) as (url, running):
        (site.folder / "key.pem").write_text("half written")
        assert "matching pair" in running.reload()
        site.configure(columns={"count": "n"})
        assert running.reload() == "TLS cannot be turned on or off while priorwatch runs; restart it"
        assert get(url, verify=trusting).status_code == 401
        metrics = Metrics(get(f"{url}/metrics", verify=trusting, **bearer(SECRET)).text)
        assert metrics("config_last_reload_successful") == 0


def test_reload_over_http_is_off_unless_enabled(site):
    with serving(site) as (url, running):
        site.configure({"interval": "7s"}, columns={"count": "n"})
        reply = post(f"{url}/-/reload")
        assert (reply.status_code, "web.enable_reload" in reply.text) == (403, True)
        assert Metrics(running.board.metrics())("interval_seconds") == 60


def test_reload_over_http_needs_a_post_and_the_login_and_tells_of_faults(site):
    web = BEARER | {"enable_reload": True}
    with serving(site, web=web) as (url, running):
        site.configure({"web": web, "interval": "7s"}, columns={"count": "n"})
        assert post(f"{url}/-/reload").status_code == 401
        assert get(f"{url}/-/reload", **bearer(SECRET)).status_code == 405
        assert Metrics(running.board.metrics())("interval_seconds") == 60
        assert post(f"{url}/-/reload", **bearer(SECRET)).status_code == 200
        assert Metrics(running.board.metrics())("interval_seconds") == 7
        site.configure({"web": {"bearer_tokn": SECRET}})
        reply = post(f"{url}/-/reload", **bearer(SECRET))
        assert reply.status_code == 500
        assert reply.text.endswith("web.bearer_tokn is an unknown key; did you mean bearer_token?\n")
        assert SECRET not in reply.text


@pytest.mark.parametrize(
    ("root", "message"),
    [
        ({"web": {"cert_file": "cert.pem"}}, "web.cert_file needs key_file beside it"),
        ({"web": {"key_file": "key.pem"}}, "web.key_file needs cert_file beside it"),
        ({"web": TLS | {"key_file": "gone.pem"}}, "gone.pem: no such file or directory; check web.key_file"),
        ({"web": TLS | {"key_file": "other.pem"}}, "must be a matching pair"),
        ({"web": TLS | {"key_file": "locked.pem"}}, "with no passphrase"),
        ({"web": {"password": SECRET}}, "web needs both username and password"),
        ({"web": BASIC | BEARER}, "web.bearer_token and username are both set"),
        ({"web": BASIC | {"username": "a:b"}}, "web.username has a colon"),
        ({"web": BASIC | {"password": ""}}, "web.password is empty"),
        ({"web": {"bearer_token_file": "empty"}}, "web.bearer_token is empty"),
        ({"web": {"bearer_token": None}}, "web.bearer_token is empty"),
        ({"runbook_url": f"https://me:{SECRET}@wiki.example/"}, "runbook_url is shown in every alert"),
        ({"external_url": "https://pw.example/#top"}, "external_url is shown in every alert"),
    ],
)
def test_half_or_broken_settings_are_errors(site, root, message):
    certify(site.folder)
    trustme.CA().private_key_pem.write_to_path(site.folder / "other.pem")
    key = serialization.load_pem_private_key((site.folder / "key.pem").read_bytes(), None)
    lock = serialization.BestAvailableEncryption(b"phrase")
    locked = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    (site.folder / "locked.pem").write_bytes(locked)
    (site.folder / "empty").write_text("\n")
    site.configure(root)
    with pytest.raises(InputError, match=message) as raised:
        Setup.of(load_config(site.config))
    assert SECRET not in str(raised.value)


@pytest.mark.parametrize(
    ("root", "expected"),
    [
        ({}, "{url}/runbook"),
        ({"external_url": "https://pw.example/x/"}, "https://pw.example/x/runbook"),
        ({"external_url": "https://pw.example", "runbook_url": "https://wiki.example/r"}, "https://wiki.example/r"),
    ],
)
def test_pushed_alerts_and_the_metrics_name_the_same_runbook(site, root, expected):
    with webhook() as hook, serving(site, alertmanager={"urls": hook.url, "min_severity": "info"}, **root) as (url, _):
        expected = expected.format(url=url)
        links = {alert["annotations"]["runbook_url"] for alert in eventually(lambda: hook.bodies and hook.bodies[-1])}
        assert links == {f"{expected}#evaluation_mix_mismatch", f"{expected}#below_baseline"}
        assert Metrics(get(f"{url}/metrics").text)("runbook_info", url=expected) == 1
        assert '<h2 id="below_baseline">' in get(f"{url}/runbook").text


@pytest.mark.parametrize(
    ("web", "login"), [(BASIC, {"basic_auth": BASIC}), (BEARER, {"authorization": {"credentials": SECRET}})]
)
def test_prometheus_scrapes_with_tls_and_a_login(site, tmp_path, web, login):
    certify(site.folder)
    site.configure({"web": TLS | web})
    with daemon(tmp_path, "run", "--config", site.config, "--log-level", "debug", scheme="https") as process:
        job = {
            "scheme": "https",
            "scrape_interval": "1s",
            "tls_config": {"ca_file": str(site.folder / "ca.pem")},
            "static_configs": [{"targets": [process.url.removeprefix("https://")]}],
        }
        jobs = [job | login | {"job_name": "with"}, job | {"job_name": "without"}]
        with prometheus(tmp_path, {"scrape_configs": jobs}) as server:
            eventually(lambda: query(server, 'priorwatch_build_info{job="with"}'))
            eventually(lambda: query(server, 'up{job="without"} == 0'))
            targets = get(f"{server.url}/api/v1/targets").json()["data"]["activeTargets"]
            assert ["401" in t["lastError"] for t in targets if t["scrapePool"] == "without"] == [True]
    assert SECRET not in process.log.read_text()
