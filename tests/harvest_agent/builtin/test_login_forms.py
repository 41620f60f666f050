"""Forms as sites write them, and header fields as servers send them."""

from datetime import UTC, datetime
from email import message_from_bytes
from io import BytesIO

import pytest

from harvest_agent.builtin.login_form import login_form_in
from harvest_agent.builtin.masking import masked
from harvest_agent.builtin.response import Response
from harvestry_common.site_logins import Login
from harvestry_common.warc.writer import Exchange

LOGIN = Login(site="https://a.test/", page="https://a.test/in", username="zoë", password="a&b c")
USER, PASSWORD = "<input name=u>", "<input type=PASSWORD name=p>"
FILLED = "u=zo%C3%AB&p=a%26b+c"


def exchange(head=b"", body=b"", request=b""):
    return Exchange(
        url=LOGIN.page, began=datetime.now(UTC), address="", request=request, head=head, body=BytesIO(body)
    )


def form_in(html, charset="utf-8"):
    fields = {"content-type": f"text/html; charset={charset}"}
    return login_form_in(Response(200, fields, exchange(body=html.encode(charset)), len(html)))


@pytest.mark.parametrize(
    ("html", "posted"),
    [
        (f"<form>{PASSWORD}</form>", "p=a%26b+c"),
        (f"<form><input name=new>{PASSWORD}{PASSWORD}</form><form>{USER}{PASSWORD}</form>", FILLED),
        (f"<table><form><tr><td>{USER}<td>{PASSWORD}</tr></form></table>", FILLED),
        (f"<form id=f>{USER}</form><input type=password name=p form=f>", FILLED),
        (f"<form>{USER}{PASSWORD}<input name=trap><input name=off disabled></form>", f"{FILLED}&trap="),
        (f"<form>{USER}{PASSWORD}<select name=s><option>1<option selected>2</select>", f"{FILLED}&s=2"),
        (f"<form>{USER}{PASSWORD}<input type=checkbox name=c checked>", f"{FILLED}&c=on"),
        (f"<form>{USER}{PASSWORD}<button name=in></button><button name=forgot>", f"{FILLED}&in="),
    ],
    ids=["no name", "beside sign-up", "table", "outside", "honeypot", "select", "ticked", "two buttons"],
)
def test_a_form_is_filled_in_as_a_person_would(html, posted):
    assert form_in(html).filled_in(LOGIN)[1] == posted.encode()


def test_a_form_is_posted_in_its_pages_character_set_to_its_action():
    form = form_in(f"<base href=/app/><form action=enter>{USER}{PASSWORD}", "iso-8859-1")

    assert (form.action, form.filled_in(LOGIN)[1]) == ("https://a.test/app/enter", b"u=zo%EB&p=a%26b+c")


def test_a_multipart_form_is_posted_in_parts():
    kind, body = form_in(f"<form enctype=multipart/form-data>{USER}{PASSWORD}").filled_in(LOGIN)

    parts = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body).get_payload()
    assert [each.get_payload(decode=True).decode() for each in parts] == ["zoë", "a&b c"]


@pytest.mark.parametrize(
    "field",
    [
        b"set-cookie :a=hush",
        b"Set-Cookie: hush==",
        b"Set-Cookie: a=1, b=hush",
        b"Set-Cookie: a=\r\n hush",
        b"Set-Cookie2: hush",
    ],
)
@pytest.mark.parametrize("end", [b"\r\n", b"\n"])
def test_a_cookie_is_masked_however_it_is_written_and_other_fields_stay(field, end):
    head = masked(exchange(end.join([b"HTTP/1.1 200 OK", field, b"Server: cookie: x", b"", b""]))).head

    assert b"hush" not in head
    assert head.endswith(end.join([b"[masked]", b"Server: cookie: x", b"", b""]))
