"""Whatever a rendered page asks for passes the crawl's rules, and it has no other way out."""

import select
import socket
from contextlib import ExitStack
from datetime import datetime
from itertools import pairwise

import pytest

from harvest_agent.builtin.cookies import Jar
from harvest_agent.harvester import Ending
from tests.harvest_agent.browser.application import Application, rendered
from tests.harvest_agent.builtin.crawling import records_in
from tests.member_site import MemberSite
from tests.sites import response


@pytest.mark.whole_chromium
def test_each_kind_of_request_is_fetched_and_recorded_once(site, harvest, tmp_path):
    code = """const at = name => "/" + name, tell = news => fetch(at("told/") + news);
    const call = new XMLHttpRequest(); call.open("GET", at("xhr")); call.send();
    fetch(at("moved")).then(answer => answer.text()).then(tell);
    fetch(at("post"), {method: "POST", body: new Uint8Array([0, 255, 128])});
    fetch(at("part"), {headers: {Range: "bytes=2-4"}}).then(answer => answer.text()).then(tell);
    new Worker(at("worker.js")); new SharedWorker(at("shared.js")); new Audio(at("call.wav")).load();
    document.body.append(Object.assign(document.createElement("iframe"), {src: at("frame")}))"""
    site.script("/", code, links=["/again"])
    site.script("/again", code)
    site.redirect("/moved", "/here")
    site.file("/here", "arrived")
    site.file("/part", "abcdefg")
    site.file("/worker.js", "fetch('/of-' + 'worker')")
    site.file("/shared.js", "fetch('/of-' + 'shared')")
    site.script("/frame", "fetch('/of-' + 'frame')")

    result = harvest(site.url())

    names = "again call.wav frame here moved of-frame of-shared of-worker part post shared.js told/arrived"
    assert result.paths == ["/", *(f"/{name}" for name in f"{names} told/cde worker.js xhr".split())]
    assert site.repeated == []
    assert result.response(site.url("/part")).block.endswith(b"abcdefg")
    assert site.posts == [("/post", b"\0\xff\x80")]
    (request,) = [each for each in records_in(tmp_path) if each.block.startswith(b"POST")]
    assert request.block.endswith(b"\r\n\r\n\0\xff\x80")


@pytest.mark.whole_chromium
def test_the_crawls_rules_bind_a_pages_requests_and_nothing_is_changed_or_counted(site, harvest):
    with Application("127.0.0.2") as unlisted:
        site.file("/robots.txt", "User-agent: *\nDisallow: /private")
        site.script(
            "/",
            f"""for (const url of ["/private", "/excluded", "/forbidden", "{unlisted.url("")}"]) {{
              fetch(url + "/1"); fetch(url + "/2", {{method: "POST"}}) }}
            fetch("/delete", {{method: "DELETE"}}); navigator.sendBeacon("/beacon");
            new EventSource("/events");
            document.forms[0].submit()""",
            '<form method=post action="/form"></form>',
        )

        result = harvest(site.url(), exclude=[".*/excluded/."], exclusions=(site.url("/forbidden"),))

    assert (site.requested_paths, unlisted.requests) == (["/robots.txt", "/"], [])
    rules = {"/private": "robots", "/excluded": "exclude", "/forbidden": "permission"}
    assert result.left_out == {
        **{site.url(f"{path}/{end}"): rule for path, rule in rules.items() for end in "12"},
        **{unlisted.url(f"/{end}"): "address" for end in "12"},
        **{site.url(path): "browser" for path in ("/delete", "/beacon", "/events", "/form")},
    }


@pytest.mark.whole_chromium
def test_a_page_has_no_way_out_but_the_crawl(site, harvest, tmp_path):
    with ExitStack() as stack:
        # The crawl itself may not go to this address, so whatever arrives has come from Chromium.
        tcp = stack.enter_context(socket.create_server(("127.0.0.2", 0)))
        udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.2", 0))
        at, udp_at = (f"127.0.0.2:{each.getsockname()[1]}" for each in (tcp, udp))
        hints = ("preconnect", "dns-prefetch", "prefetch", "prerender", "preload", "modulepreload")
        site.file("/service.js", f"fetch('http://{at}/service'); new WebSocket('ws://{at}/')")
        site.script(
            "/",
            f"""const click = more => Object.assign(document.createElement("a"), more).click();
            const over = (thing, event) => new Promise(done => thing.addEventListener(event, done));
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{udp_at}"}},
              {{urls: "turn:{at}?transport=tcp", username: "a", credential: "b"}}]}});
            peer.createDataChannel("out"); peer.setLocalDescription();
            click({{href: "http://{at}/download", download: "file"}});
            click({{href: "#", ping: "http://{at}/ping"}});
            open("http://{at}/popup");
            new Worker(URL.createObjectURL(new Blob(["new WebSocket('ws://{at}/worker')"])));
            const busy = setInterval(() => fetch("/service.js"), 100);
            Promise.allSettled([
              over(new WebSocket("ws://{at}/socket"), "close"),
              new WebTransport("https://{udp_at}/").ready,
              ServiceWorkerContainer.prototype.register.call(navigator.serviceWorker, "/service.js"),
              new Promise(done => setTimeout(done, 2000)),
            ]).then(() => {{ clearInterval(busy); fetch("/all-" + "tried") }})""",
            "".join(f'<link rel={hint} as=script href="http://{at}/{hint}">' for hint in hints)
            + f'<script type=speculationrules>{{"prefetch": [{{"urls": ["http://{at}/ahead"]}}],'
            + f'"prerender": [{{"urls": ["http://{at}/early"]}}]}}</script>',
        )

        result = harvest(site.url())

        assert "/all-tried" in result.paths
        assert select.select([tcp, udp], [], [], 0)[0] == []
    assert sorted(site.requested_paths) == sorted([*result.paths, "/robots.txt"])
    assert "WebSocket was not connected" in rendered(tmp_path)[site.url()].said


def test_a_page_keeps_to_the_politeness_and_its_waits_cost_it_no_time(site, harvest, tmp_path):
    site.script("/", "(async () => { for (const n of [1, 2, 3, 4, 5, 6, 7]) await fetch('/n' + n) })()")

    result = harvest(site.url(), politeness="aggressive", browser_page_time=6, robots="ignore")

    assert len(result.paths) == 8
    began = sorted(_began(line[8]) for line in result.log)
    assert min(later - earlier for earlier, later in pairwise(began)).total_seconds() >= 0.99


def _began(column):
    return datetime.strptime(column.partition("+")[0] + "Z", "%Y%m%d%H%M%S%f%z")


def test_a_call_is_made_with_its_own_headers_where_the_bare_address_would_not_do(site, harvest):
    with Application() as other:

        def answer():
            headers = other.requests[-1][1]
            allowed = {"Access-Control-Allow-Origin": headers["Origin"]}
            yield response("read", status=200 if headers["X-Key"] == "k" else 401, headers=allowed)

        other.raw("/api", answer)
        site.script(
            "/",
            f"""fetch("{other.url("/api")}", {{headers: {{"X-Key": "k"}}}})
            .then(answer => answer.text()).then(text => fetch("/" + text))""",
            images=[other.url("/api")],
        )

        result = harvest(site.url())

    assert "/read" in result.paths
    assert [headers["X-Key"] for path, headers in other.requests if path == "/api"] == [None, "k"]


def test_scripts_share_the_crawls_cookies(site, harvest):
    site.script(
        "/",
        """fetch("/set").then(() => { const seen = document.cookie.replaceAll(/[=; ]+/g, "-");
        document.cookie = "own=3"; document.cookie = "hidden=stolen"; fetch("/saw/" + seen) })""",
        headers={"Set-Cookie": "hidden=1; HttpOnly"},
    )
    site.file("/set", headers={"Set-Cookie": "shown=2"})

    harvest(site.url())

    sent = dict(site.requests)["/saw/shown-2"]["Cookie"]
    assert sorted(sent.split("; ")) == ["hidden=1", "own=3", "shown=2"]


def test_a_page_finds_what_the_jar_holds_for_its_local_storage(site, harvest, monkeypatch):
    jar = Jar()
    jar.local_storage = {site.url(""): {"token": "</script>'ours"}, "https://a.test": {"other": "theirs"}}
    monkeypatch.setattr("harvest_agent.builtin.fetch.Jar", lambda: jar)
    site.script("/", "fetch(`/${localStorage.length}-${localStorage.token.slice(-4)}`)")

    assert harvest(site.url()).paths == ["/", "/1-ours"]


def test_a_page_that_sets_a_cookie_and_loads_itself_again_is_fetched_again(site, harvest):
    def answer():
        gate = "<script>document.cookie = 'in=1'; location.reload()</script>"
        yield response('<a href="/inside">on</a>' if site.requests[-1][1]["Cookie"] else gate)

    site.raw("/", answer)

    assert harvest(site.url()).paths == ["/", "/", "/inside"]


def test_a_page_behind_a_login_neither_logs_out_nor_leaves_its_tokens_in_the_records(harvest, tmp_path):
    with MemberSite() as site:
        site.page(
            "/",
            body="""<a href="#/logout">Leave</a><script>fetch("/log" + "out");
            fetch("/mine", {headers: {"X-Token": "open" + "sesame"}})</script>""",
        )

        result = harvest(site.url(), logins=(site.login(),))

    assert result.left_out == {site.url("/logout"): "logout", site.url("/#/logout"): "logout"}
    headers = dict(site.requests)["/mine"]
    assert headers["X-Token"] == "opensesame"
    assert "sid=" in headers["Cookie"]
    recorded = b"".join(each.block for each in records_in(tmp_path))
    assert b"X-Token: [masked]" in recorded
    assert b"opensesame" not in recorded
    assert site.secrets_in(recorded) == []


def test_a_page_that_polls_is_let_go(site, harvest):
    site.script("/", "const poll = () => fetch('/news?t=' + Date.now()).then(poll); poll()")

    result = harvest(site.url())

    assert len(result.paths) == 4
    assert list(result.left_out.values()) == ["browser"]


def test_a_limit_binds_a_pages_requests_and_raising_it_completes_the_page(site, harvest):
    site.birds()

    cut = harvest(site.url(), max_documents=2)

    assert (cut.outcome.ending, cut.paths) == (Ending.LIMIT, ["/", "/app.js"])
    assert "1 page still to render" in cut.outcome.explanation
    assert "/pictures/kea.svg" in harvest(site.url()).paths
    assert site.repeated == []
