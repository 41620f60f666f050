"""The cookies and the steps that a curator gives for logging in to a site."""

from fuzzing import Target, words
from harvestry_common.errors import Invalid
from harvestry_common.login_cookies import read_cookies, read_storage
from harvestry_common.login_steps import EXAMPLE, parse_steps

SITE = "https://www.example.org/"


def check_cookies(data: bytes) -> None:
    read_storage(data, SITE)
    try:
        cookies = read_cookies(data, SITE)
    except Invalid:
        return
    for cookie in cookies:
        assert cookie.line.count(b"\t") == 6 and len(cookie.line.splitlines()) == 1
        assert cookie.is_of(SITE) and (cookie.expires_at is None) == (not cookie.expires)


COOKIES = Target(
    check_cookies,
    lambda: [
        b"# Netscape\n#HttpOnly_.example.org\tTRUE\t/\tFALSE\t4102444800\tid\tabc\n",
        b'{"cookies": [{"name": "a", "value": "b", "domain": ".example.org", "expires": "2100-01-01"}], '
        b'"origins": [{"origin": "https://example.org", "localStorage": [{"name": "a", "value": "b"}]}]}',
        b"curl -H 'Cookie: a=b; c=d'",
        b"a=b\nc=d",
    ],
    words(
        '\t \n ; = [ ] {} null true 1e999 nan -1 \\ud800 \\t é . :// 0001-01-01T00:00+23:00 "url": "path":'
    ),
)


def check_steps(data: bytes) -> None:
    try:
        steps = parse_steps(data.decode(errors="surrogateescape"))
    except Invalid:
        return
    assert parse_steps("\n".join(step.line for step in steps)) == steps


STEPS = Target(
    check_steps,
    lambda: [
        EXAMPLE.encode(),
        b'1. open a.test\n- type "1" in the field "PIN"\npress Enter\ntrust b.nz\nwait for the words "Hi"',
        b'click on "Next"\nwait for a',
    ],
    words("\" ' “ · \n on· the·field· the·words· ·into· click· enter # é"),
)
