"""Reading the cookies and the steps that curators bring."""

import json

import pytest

from harvestry_common.errors import Invalid
from harvestry_common.login_cookies import Cookie, read_cookies
from harvestry_common.login_steps import Step, Verb, parse_steps
from harvestry_common.site_logins import make_login, seal, unseal

SITE = "https://www.example.org/"
LATER = 4102444800
SID = Cookie(name="sid", value="a=b", domain="example.org", subdomains=True, secure=True, expires=LATER)
COMMON = {"name": "sid", "value": "a=b", "domain": ".example.org", "path": "/", "secure": True}
NETSCAPE = (
    f"# Netscape HTTP Cookie File\n\n#HttpOnly_.example.org\tTRUE\t/\tTRUE\t{LATER}\tsid\ta=b\n"
    f".bank.example\tTRUE\t/\tTRUE\t{LATER}\tother\tx\n.example.org\tTRUE\t/\tTRUE\t1000\told\t\n"
)
STATE = {
    "cookies": [COMMON | {"expires": LATER + 0.5}],
    "origins": [
        {"origin": each, "localStorage": [{"name": "token", "value": "t"}]}
        for each in ("https://www.example.org", "https://bank.example")
    ],
}
QUICK_MANAGER = {
    "Host raw": "https://.example.org/",
    "Name raw": "sid",
    "Path raw": "/",
    "Content raw": "a=b",
    "Expires": "01-01-2100 00:00:00",
    "Expires raw": str(LATER),
    "Send for raw": "true",
    "This domain only raw": "false",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        NETSCAPE,
        NETSCAPE.replace("\t", "    ").replace("\n", "\r\n"),
        NETSCAPE.replace(str(LATER), f"{LATER}000"),
        json.dumps(
            [COMMON | {"hostOnly": False, "session": False, "expirationDate": LATER, "storeId": None}]
        ),
        json.dumps([COMMON | {"expiry": LATER}]),
        json.dumps({"url": SITE, "cookies": [COMMON | {"expires": "2100-01-01T00:00:00.000Z"}]}),
        json.dumps([QUICK_MANAGER]),
        json.dumps(STATE),
    ],
    ids=range(8),
)
def test_each_export_gives_the_sites_live_cookies_alone(text, encoding):
    assert read_cookies(text.encode(encoding), SITE) == (SID,)


@pytest.mark.parametrize(
    "text",
    [
        "sid=a=b; theme=dark",
        "sid=a=b;\ntheme=dark;\n",
        "GET / HTTP/1.1\nHost: www.example.org\nCookie: sid=a=b; theme=dark\nAccept: */*",
        "cookie:\nsid=a=b; theme=dark",
        "curl 'https://www.example.org/' \\\n -H 'Cookie: sid=a=b; theme=dark' -H 'Accept: */*'",
        "curl 'https://www.example.org/' -b 'sid=a=b; theme=dark'",
    ],
)
def test_a_pasted_header_is_for_the_sites_host_and_for_https_alone(text):
    assert read_cookies(text.encode(), SITE) == tuple(
        Cookie(name=name, value=value, domain="www.example.org", secure=True)
        for name, value in [("sid", "a=b"), ("theme", "dark")]
    )


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("", "No cookie was found"),
        ("swordfish", "Line 1 is not a cookie"),
        ('[{"name": "sid", "value": "swordfish"', "JSON is broken at line 1"),
        ("[" * 10**5, "JSON is broken"),
        ('["swordfish"]', "not a list of cookies"),
        ('{"version": 2, "data": "swordfish"}', "lacks a name"),
        (json.dumps([COMMON | {"value": "swordfish\r\nX: y"}]), "control character"),
        (json.dumps([COMMON | {"expires": "swordfish"}]), "expiry"),
        (json.dumps([COMMON | {"expires": 5}]), "all expired"),
        (json.dumps([COMMON | {"domain": ".org"}]), "None of the cookies is for www.example.org"),
        ("; ".join(f"n{number}=swordfish" for number in range(151)), "at most 150"),
        ("x" * (5 * 10**6 + 1), "5 MB"),
    ],
    ids=range(12),
)
def test_bad_cookies_are_refused_without_being_repeated(text, refusal):
    with pytest.raises(Invalid, match=refusal) as refused:
        read_cookies(text.encode(), SITE)
    assert "swordfish" not in str(refused.value)


def test_steps_are_read_as_people_write_them_and_shown_so_that_they_read_the_same():
    steps = parse_steps(
        "# The library's card\r\n1. Open example.org/in\n\n2) Enter username in “Sign in name”\n"
        "- type the password into #pw\n Type 'a \"b\" c' into  PIN \n"
        'press enter\nClick on Log in\nWait for "Hello"'
    )

    assert steps[1:] == (
        Step(Verb.USERNAME, "Sign in name"),
        Step(Verb.PASSWORD, "#pw"),
        Step(Verb.TEXT, "PIN", 'a "b" c'),
        Step(Verb.ENTER),
        Step(Verb.CLICK, "Log in"),
        Step(Verb.WAIT, "Hello"),
    )
    assert parse_steps("\n".join(each.line for each in steps)) == steps
    assert str(steps[3]) == "type a text into PIN"


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("type swordfish into Password\nwait for Hi", "Line 1 is not a step"),
        ("click Go\ngo to ftp://swordfish\nwait for Hi", "Line 2 needs a whole address"),
        ("click Go", "End with a step that waits"),
        ("wait for Hi\n" * 31, "at most 30"),
        ("wait for " + "x" * 500, "at most 500"),
    ],
    ids=range(5),
)
def test_bad_steps_are_refused_by_line(text, refusal):
    with pytest.raises(Invalid, match=refusal) as refused:
        parse_steps(text)
    assert "swordfish" not in str(refused.value)


def test_both_kinds_come_back_whole_from_sealing():
    cookies = make_login(site=SITE, cookies=json.dumps(STATE).encode())
    steps = make_login(site=SITE, page=SITE, steps='type "1234" into PIN\nwait for Hi')

    assert cookies.storage == (("https://www.example.org", "token", "t"),)
    for login in (cookies, steps):
        assert unseal("key", seal("key", login), otherwise="") == login
        assert "a=b" not in repr(login) and "1234" not in repr(login)


@pytest.mark.parametrize(
    "line", ['click "on sale"', 'wait for "the words of"', 'type "1" into "the field name"', 'click " a"']
)
def test_a_subject_that_would_be_misread_keeps_its_quotes(line):
    assert parse_steps(f"{line}\nwait for Hi")[0].line == line


def test_a_step_that_would_be_shown_too_long_to_save_again_is_refused():
    with pytest.raises(Invalid, match="Line 1 is too long"):
        parse_steps(f"go to a.test/{'é' * 100}\nwait for Hi")


@pytest.mark.parametrize(
    "spoilt",
    [{"domain": "".join(map(chr, range(0x4E00, 0x9E00)))}, {"value": [["a"]]}],
    ids=["domain", "value"],
)
def test_an_endless_domain_or_a_nested_value_is_no_cookie(spoilt):
    with pytest.raises(Invalid, match="lacks a name, a value or a domain"):
        read_cookies(json.dumps([COMMON | spoilt]).encode(), SITE)
