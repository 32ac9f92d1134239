import gzip
import itertools
import json
import ssl
from base64 import b64encode
from email.utils import formatdate

import pytest
import trustme

from monitor.spelling import DAY, HOUR
from tests.support import network
from tests.support.feeds import OUTCOMES, outcome
from tests.support.metrics import Metrics
from tests.support.programs import daemon, get, priorwatch
from tests.support.site import NOW, ago

pytestmark = pytest.mark.usefixtures("timer")


@pytest.fixture
def api():
    with network.api() as server:
        yield server


def records(*ids, **fields):
    return [dict(zip(OUTCOMES, outcome(id), strict=True)) | fields for id in ids]


def watch(site, api, path="/rows", **settings):
    site.configure(source={"kind": "http", "url": api.url + path, **settings})


def in_turn(api, *answers):
    queue = list(answers)
    api.answer = lambda _: queue.pop(0) if len(queue) > 1 else queue[0]


def lines(found):
    return "".join(json.dumps(record) + "\n" for record in found).encode()


@pytest.mark.parametrize(
    ("answer", "settings", "rows"),
    [
        (records(1, 2), {}, 2),
        (lines(records(1, 2)), {}, 2),
        (lines(records(1)), {}, 1),
        (b"\xef\xbb\xbf" + lines(records(1, 2)).replace(b"\n", b"\r\n"), {}, 2),
        (
            (200, {"Content-Encoding": "gzip"}, b"".join(gzip.compress(lines(records(id)), mtime=0) for id in (1, 2))),
            {},
            2,
        ),
        ((204, {}, b""), {}, 0),
        ({"data": None}, {"records": "data"}, 0),
        ({"hits": [{"row": record} for record in records(1, 2)]}, {"records": "hits[].row"}, 2),
        ([{"ID": 2**70 + n, "Timestamp": NOW - 5, "Predicted": "good", "x": "\ud800"} for n in (1, 2)], {}, 2),
    ],
)
def test_records_are_read_in_their_usual_forms(site, api, answer, settings, rows):
    in_turn(api, answer)
    watch(site, api, **settings)
    assert (site.pull().rows(), site.faults) == (rows, [])


@pytest.mark.parametrize("style", ["absolute", "relative", "header", "token"])
def test_pages_are_followed_past_an_empty_one_and_the_urls_own_query_is_kept(site, api, style):
    pages = [records(1, 2), [], records(3)]

    def answer(request):
        page = int(request.query.get("page", 0))
        link = f"rows?site=a&page={page + 1}"
        following = {"absolute": f"{api.url}/v1/{link}", "token": page + 1}.get(style, link) if page < 2 else None
        headers = {"Link": f'<{link}>; rel="next", <rows>; rel="first"'} if style == "header" and following else {}
        return 200, headers, {"data": pages[page], "more": {"next": following}}

    api.answer = answer
    paging = {"header": {}, "token": {"next": "more.next", "next_param": "page"}}.get(style, {"next": "more.next"})
    watch(site, api, "/v1/rows?site=a", records="data", **paging)
    assert site.pull().rows() == 3
    assert [request.path for request in api.requests] == [f"/v1/rows?site=a{p}" for p in ("", "&page=1", "&page=2")]


@pytest.mark.parametrize(
    ("value", "since"),
    [
        (ago(1), ago(seconds=HOUR + 600)),
        ((NOW - HOUR) * 1000, str((NOW - HOUR - 600) * 1000)),
        (ago(-99), ago(seconds=600)),
        (41, "41"),
    ],
)
def test_later_pulls_ask_only_for_what_is_new(site, api, value, since):
    in_turn(api, records(1, changed=value) + records(2, changed="n/a"))
    watch(site, api, since_param="after", cursor="changed")
    site.pull()
    site.restart()
    assert site.pull(60)("rows_read_total") == 2
    assert [request.query for request in api.requests] == [{}, {"after": since}]


def test_with_no_cursor_named_everything_is_read_again_once_a_day(site, api):
    in_turn(api, records(1))
    watch(site, api, since_param="after")
    for after in (0, HOUR, DAY, HOUR):
        site.pull(after)
    assert ["after" in request.query for request in api.requests] == [False, True, False, True]


@pytest.mark.parametrize(("rubbish", "message"), [(b"<html>", "a web page"), (b"", "something that is not JSON")])
def test_the_cursor_stays_until_the_last_page_is_in(site, api, rubbish, message):
    first = {"data": records(1), "next": "?page=2"}
    in_turn(api, first, rubbish, first, {"data": records(2, timestamp=ago(20))})
    watch(site, api, records="data", next="next", since_param="after")
    assert site.pull()("source_up") == 0
    assert f"answered with {message}" in site.faults[0]
    assert site.pull(60).rows() == 2
    assert api.requests[2].query == {}


def test_it_backs_off_and_honours_retry_after(site, api, timer):
    waits = [(429, {"Retry-After": "7"}, b""), (503, {"Retry-After": formatdate(NOW + 30, usegmt=True)}, b"")]
    in_turn(api, (500, {}, b""), (502, {}, b""), *waits, records(1))
    watch(site, api)
    assert site.pull().rows() == 1
    assert 0.5 <= timer.sleeps[0] < timer.sleeps[1] < 2
    assert timer.sleeps[2:] == [7, 30]


def test_a_retry_after_beyond_the_deadline_holds_for_later_pulls(site, api):
    in_turn(api, (429, {"Retry-After": "3600"}, b""), records(1))
    watch(site, api)
    assert [site.pull(after)("source_up") for after in (0, 60)] == [0, 0]
    assert len(api.requests) == 1
    assert site.pull(HOUR).rows() == 1


@pytest.mark.parametrize(("status", "attempts"), [(503, 5), (401, 1), (404, 1)])
def test_only_faults_that_may_pass_are_retried(site, api, status, attempts):
    in_turn(api, (status, {}, b""))
    watch(site, api)
    assert (site.pull()("source_up"), len(api.requests)) == (0, attempts)
    assert f"{api.url}: answered {status} " in site.faults[0]


def test_once_retries_too(site, api):
    in_turn(api, (503, {}, b""), records(1))
    watch(site, api)
    assert Metrics(priorwatch("run", "--config", site.config, "--once", "--at", ago()).stdout).rows() == 1


@pytest.mark.parametrize("loop", ["link", "content"])
def test_a_paging_loop_is_stopped(site, api, loop):
    def answer(request):
        page = int(request.query.get("page", 0))
        return {
            "data": records(page if loop == "link" else 0),
            "next": f"?page={page % 2 + 1 if loop == 'link' else page + 1}",
        }

    api.answer = answer
    watch(site, api, records="data", next="next")
    assert site.pull()("source_up") == 0
    assert "its pages run in a loop" in site.faults[0]
    assert len(api.requests) <= 3


def test_the_same_token_with_no_records_is_the_end(site, api):
    in_turn(api, {"data": records(1), "next": "end"}, {"data": [], "next": "end"})
    watch(site, api, records="data", next="next", next_param="token")
    assert (site.pull().rows(), site.faults) == (1, [])


def test_a_history_longer_than_the_deadline_is_read_over_several_pulls(site, api, timer):
    def answer(request):
        timer.now += 40
        page = int(request.query.get("page", 0))
        return {"data": records(page), "next": page + 1 if page < 3 else None}

    api.answer = answer
    watch(site, api, records="data", next="next", next_param="page", timeout="100s")
    assert (site.pull().rows(), site.faults) == (
        2,
        [f"{api.url}: not read to its end in 100s; check the server, or raise timeout"],
    )
    assert (site.pull(60).rows(), site.faults) == (4, [])


def test_an_answer_that_drips_for_ever_meets_the_deadline(site, api, timer):
    def drip():
        while not api.closing.wait(0.01):
            timer.now += 60
            yield b" "

    api.answer = lambda _: drip()
    watch(site, api)
    site.pull()
    assert "not read to its end in 5m" in site.faults[0]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: itertools.repeat(b" " * 4096), "a page is larger than 100,000 bytes"),
        (
            lambda: (200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 10**7)),
            "a page is larger than 100,000 bytes",
        ),
        (lambda: (200, {"Content-Encoding": "gzip"}, gzip.compress(lines(records(1)))[:-9]), "gzip that is cut short"),
        (lambda: lines(records(1, 2))[:-9], "not JSON or JSON Lines"),
        (lambda: {"error": "try later"}, 'its records have no "id" among error'),
        (lambda: {"id": 7, "error": "try later"}, 'its records have no "predicted" among error, id'),
        (lambda: b'"text"', "no list of records"),
        (lambda: (302, {"Location": "/rows"}, b""), "redirects more than 5 times"),
        (lambda: (200, {"Link": "<file:///rows>; rel=next"}, []), "a link that is no HTTP URL"),
    ],
)
def test_rubbish_is_a_fault_with_its_cause(site, api, answer, message):
    api.answer = lambda _: answer()
    watch(site, api, max_size="100kB")
    metrics = site.pull()
    assert (metrics("source_up"), metrics.rows()) == (0, 0)
    assert message in site.faults[0]


LOGINS = {
    "bearer": ({"bearer_token": "s3cr3t"}, "Authorization", "Bearer s3cr3t"),
    "basic": ({"username": "me", "password": "s3cr3t"}, "Authorization", "Basic " + b64encode(b"me:s3cr3t").decode()),
    "key": ({"api_key": "s3cr3t"}, "X-API-Key", "s3cr3t"),
    "header": ({"headers": {"X-Token": "s3cr3t"}}, "X-Token", "s3cr3t"),
    "url": ({}, "Authorization", "Basic " + b64encode(b"me:s3cr3t").decode()),
}


@pytest.mark.parametrize("login", LOGINS)
@pytest.mark.parametrize("way", ["redirect", "link"])
def test_credentials_go_to_their_own_origin_alone(site, api, login, way):
    settings, header, value = LOGINS[login]
    with network.api() as other:
        in_turn(other, records(2))
        away = (
            (307, {"Location": other.url}, b"")
            if way == "redirect"
            else (200, {"Link": f"<{other.url}>; rel=next"}, [])
        )
        in_turn(api, (302, {"Location": "/moved", "Set-Cookie": "session=s3cr3t"}, b""), away)
        url = api.url.replace("//", "//me:s3cr3t@") if login == "url" else api.url
        site.configure(source={"kind": "http", "url": url, **settings})
        assert site.pull().rows() == 1
    assert [request.headers[header] for request in api.requests] == [value, value]
    assert set(other.requests[0].headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


def test_credentials_reach_no_log_metric_or_page(site, api):
    api.answer = lambda request: (401, {}, f"{request.path} {request.headers}".encode())
    url = api.url.replace("//", "//me:s3cr3t@") + "/s3cr3t?token=s3cr3t"
    site.configure({"interval": "0.1s"}, source={"kind": "http", "url": url, "api_key": "s3cr3t"})
    with daemon(site.folder, "run", "--config", site.config, "--log-level", "debug") as process:
        shown = [get(process.url + path).text for path in ("/", "/metrics", "/api/v1/status")]
    shown += [process.log.read_text(), priorwatch("check", "--config", site.config, status=2).stderr]
    assert all("answered 401" in text for text in shown[2:])
    assert "s3cr3t" not in "".join(shown)


def test_a_private_authority_is_trusted_only_when_named(site):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(site.folder / "ca.pem")
    with network.api(context) as api:
        in_turn(api, records(1))
        watch(site, api)
        site.pull()
        assert "its certificate is not trusted" in site.faults[0]
        watch(site, api, ca_file="ca.pem")
        assert site.pull().rows() == 1


def test_an_error_sent_as_a_success_is_not_the_last_page(site, api):
    watch(site, api, records="r.rows", next="next", since_param="since", cursor="timestamp")
    first = {"r": {"rows": records(1)}, "next": "?page=2"}
    in_turn(api, first, {"r": {"rows": None}, "errors": ["timeout"]})
    assert site.pull()("source_up") == 0
    in_turn(api, first, {"r": {"rows": None}, "next": "?page=3"}, {"r": {"rows": records(2)}})
    metrics = site.pull()
    assert (metrics("source_up"), metrics.rows()) == (1, 2)


def test_correcting_next_reads_the_feed_from_its_start(site, api):
    def answer(request):
        if "since" in request.path:
            return {"data": []}
        return {"data": records(2)} if "page" in request.path else {"data": records(1), "next": "?page=2"}

    api.answer = answer
    for name, rows in (("nxet", 1), ("next", 2)):
        watch(site, api, records="data", next=name, since_param="since", cursor="timestamp")
        assert site.pull().rows() == rows


def test_a_serial_that_commits_late_during_the_first_read_is_found(site, api):
    watch(site, api, since_param="since", cursor="id")
    in_turn(api, records(1, 3))
    site.pull()
    api.answer = lambda request: records(3) if "since" in request.path else records(1, 2, 3)
    assert [site.pull(after).rows() for after in (60, 600)] == [2, 3]


@pytest.mark.parametrize(
    "link", ['</x?p=2;q=1>; rel="next last"', '</1>; title="a, b"; rel=prev, </x?p=2;q=1>;rel=NEXT']
)
def test_any_valid_link_header_is_followed(site, api, link):
    watch(site, api)
    api.answer = lambda request: (
        records(2) if request.path == "/x?p=2;q=1" else (200, {"Link": link}, lines(records(1)))
    )
    assert site.pull().rows() == 2


def test_a_field_that_no_record_has_is_named(site, api):
    site.configure(labels={"source": {"kind": "http", "url": api.url}})
    in_turn(api, [{"id": 1, "verdict": "good"}])
    assert site.pull()("source_up", source="labels") == 0
    assert 'no "actual" among id, verdict' in site.faults[0]


def test_a_date_that_was_ambiguous_is_read_once_the_order_is_known(site, api):
    watch(site, api)
    in_turn(api, records(1, timestamp="06/05/2026 10:00"))
    assert site.pull().rows() == 0
    in_turn(api, records(1, timestamp="06/05/2026 10:00") + records(2, timestamp="13/05/2026 10:00"))
    site.pull()
    assert site.pull().rows() == 2
