import json

import pytest

from monitor.config.load import load_config
from monitor.errors import InputError
from monitor.outputs.client import Target
from monitor.outputs.verdicts import status_text
from tests.outputs.test_web import BASIC, BEARER, SECRET, TLS, certify, serving
from tests.support.network import api
from tests.support.programs import free_address, get, priorwatch


def test_it_gives_the_verdicts_as_text_and_as_json(site):
    with serving(site) as (url, _):
        said = priorwatch("status", url.removeprefix("http://")).stdout
        assert said.startswith("m: learning (still learning what is usual)\n  Over 1d, at 0.3% defect: accuracy 95.99%")
        assert "below_baseline" not in said
        assert "INFO below_baseline" in priorwatch("status", url, "--min-severity", "info").stdout
        assert json.loads(priorwatch("status", url, "--format", "json").stdout) == get(f"{url}/api/v1/status").json()


@pytest.mark.parametrize("login", [BASIC, BEARER])
def test_the_config_gives_the_address_the_certificate_and_the_login(site, login):
    certify(site.folder)
    with serving(site, web=TLS | login) as (url, _):

        def ask(*arguments, web=TLS | login, status=1):
            site.configure({"listen": url.removeprefix("https://"), "web": web})
            done = priorwatch("status", *arguments, status=status)
            assert SECRET not in done.stdout + done.stderr
            return done.stdout + done.stderr

        assert "m: learning" in ask("--config", site.config, status=0)
        assert "m: learning" in ask(url, "--config", site.config, status=0)
        assert "certificate verify failed" in ask(url)
        assert "the login is wrong or missing" in ask("--config", site.config, web=TLS)
        assert "http or https" in ask("--config", site.config, web={})
        assert "not sent without it" in ask(url.replace("https", "http"), "--config", site.config, status=2)
        certify(site.folder)
        assert "certificate verify failed" in ask("--config", site.config)


def test_it_says_when_nothing_or_something_else_answers():
    address = free_address()
    said = priorwatch("status", f"http://me:{SECRET}@{address}/?key={SECRET}", status=1).stderr
    assert said.startswith(f"priorwatch: http://{address}: no daemon answers (connection refused); start one")
    assert SECRET not in said
    with api() as server:
        for answer in (b"<html>", {"ready": True, "models": [{"name": 1}]}, (302, {"Location": "/else"}, b"")):
            server.answer = lambda _, answer=answer: answer
            assert "but not with a priorwatch status" in priorwatch("status", f"{server.url}/pw/", status=1).stderr
        assert [request.path for request in server.requests] == ["/pw/api/v1/status"] * 3


@pytest.mark.parametrize(
    ("listen", "place"),
    [(None, "127.0.0.1:10763"), ("0.0.0.0:81", "127.0.0.1:81"), ("[::]:81", "[::1]:81"), ("box:81", "box:81")],
)
def test_the_address_follows_from_listen(site, listen, place):
    site.configure({"listen": listen})
    assert Target.of(None, load_config(site.config) if listen else None).place == f"http://{place}"


@pytest.mark.parametrize("address", ["ftp://box", "http://", "box:port", "box:99999", "http://me:12/34@box"])
def test_a_bad_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match=r"^the address is not a URL; write it as http://HOST:PORT, with any pass"):
        Target.of(address, None)


def test_a_hundred_troubled_segments_take_a_few_lines():
    names = [f"line={n}" for n in range(100)]
    alert = {"alert": "prior_drift", "class": None, "severity": "warning", "description": "Moved."}
    model = {"name": "m", "verdict": "steady", "summary": None, "notes": []}
    model |= {"segments": dict.fromkeys(names, "prior_moved"), "alerts": [alert | {"segment": name} for name in names]}
    said = status_text([model], "warning")
    assert (said.count("WARNING"), "have 95 more" in said, "and 88 more" in said) == (5, True, True)
