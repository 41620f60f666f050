import logging
import random

import pytest

from tests.wsdl import wire
from wsdl.mtom import MAX_ENVELOPE_BYTES

FIELDS = {"text": "a", "number": "1", "fraction": "1", "flag": "true"}


def echo(more="", **changes):
    fields = "".join(f"<{name}>{text}</{name}>" for name, text in (FIELDS | changes).items() if text)
    return f"<echo><sample>{fields}{more}</sample></echo>"


BAD_BODIES = {
    "nothing": "",
    "two operations": echo() * 2,
    "an unknown operation": "<destroy/>",
    "another version": '<echo xmlns="urn:harvestry:mirror:2"/>',
    "no namespace": '<echo xmlns=""/>',
    "a reply": "<echoResponse/>",
    "a fault": "<s:Fault/>",
    "no argument": "<echo/>",
    "a nil argument": '<echo><sample xsi:nil="true"/></echo>',
    "a missing field": echo(number=None),
    "an unknown field": echo(colour="red"),
    "markup for text": echo(text="<b>a</b>"),
    "words for a number": echo(number="many"),
    "too great a number": echo(number="9" * 5000),
    "not a number": echo(fraction="NaN"),
    "infinity": echo(fraction="1e999"),
    "no such day": echo(day="2021-02-29"),
    "a day too far off": echo(day="12021-02-28"),
    "a day before the era": echo(day="-0001-02-28"),
    "a bad id": echo(id="../../etc"),
    "an unknown choice": echo(wanted="explode"),
    "an unknown type": echo('<words xsi:type="nowhere:string">a</words>'),
    "bad base64": "<digest><content>abcde</content></digest>",
    "an undefined entity": echo(text="&secret;"),
    "a control character": echo(text="&#1;"),
    "a reference to no attachment": f"<digest><content>{wire.INCLUDE}</content></digest>",
    "a flood of mistakes": echo("<settings/>" * 300_000),
    "a flood of namespaces": "<echo " + " ".join(f'xmlns:a{n}="u:"' for n in range(200_000)) + "/>",
    "a flood of attributes": "<echo " + " ".join(f'a{number}=""' for number in range(200_000)) + "/>",
}
LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize("name", BAD_BODIES)
def test_a_request_outside_the_contract_is_malformed(mirror, name):
    reply = mirror.post(mirror.envelope(BAD_BODIES[name]))

    assert (reply.status, reply.fault) == (500, "malformed")
    assert len(reply.body) < 3000


@pytest.mark.parametrize(("levels", "code"), [(62, "malformed"), (63, "too_large"), (100_000, "too_large")])
def test_nesting_past_the_limit_is_named(mirror, levels, code):
    reply = mirror.post(mirror.envelope("<a>" * levels + "</a>" * levels))

    assert (reply.fault, b"64 levels" in reply.body) == (code, code == "too_large")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"\xff\xfe\x00",
        b"{}",
        b"<a>",
        b"<a/>",
        b'<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Body><a/></Body></Envelope>',
    ],
)
def test_what_is_no_soap_1_1_envelope_is_malformed(mirror, body):
    assert mirror.post(body).fault == "malformed"


@pytest.mark.parametrize(
    "content_type",
    ["", "application/json", "application/soap+xml", "text/xml; charset=none", "multipart/related", ";=;é"],
)
def test_an_unusable_content_type_is_malformed(mirror, content_type):
    assert mirror.post(mirror.envelope(echo()), content_type).fault == "malformed"


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
def test_only_post_makes_a_call(mirror, method):
    headers = {"Authorization": mirror.authorization, "Content-Type": "text/xml"}

    assert wire.request(method, mirror.url, mirror.envelope(echo()), headers).fault == "malformed"


def test_the_fault_names_the_field_that_is_wrong(mirror):
    explanation = mirror.post(mirror.envelope(echo(number="many"))).text_of("explanation")

    assert "Element 'number': 'many' is not a valid value" in explanation


@pytest.mark.parametrize("packaged", [False, True], ids=["plain", "mtom"])
@pytest.mark.parametrize(
    ("doctype", "text"),
    [
        ("<!DOCTYPE s:Envelope>", "a"),
        ('<!DOCTYPE s:Envelope [<!ENTITY e "inner">]>', "&e;"),
        ('<!DOCTYPE s:Envelope [<!ENTITY e SYSTEM "CANARY">]>', "&e;"),
        ('<!DOCTYPE s:Envelope [<!ENTITY % e SYSTEM "CANARY"> %e;]>', "a"),
        ('<!DOCTYPE s:Envelope SYSTEM "CANARY">', "a"),
        (f"<!DOCTYPE s:Envelope [{LAUGHS}]>", "&e12;"),
    ],
    ids=["bare", "internal", "external", "parameter", "subset", "amplifying"],
)
def test_a_doctype_is_refused_and_reads_no_file(mirror, tmp_path, doctype, text, packaged):
    (tmp_path / "file").write_text("tweet")
    xml = doctype.replace("CANARY", (tmp_path / "file").as_uri()).encode() + mirror.envelope(echo(text=text))

    reply = (
        mirror.post(wire.related(wire.part("root@test", xml)), wire.RELATED) if packaged else mirror.post(xml)
    )

    assert reply.fault == "malformed"
    assert b"tweet" not in reply.body


def test_an_oversized_envelope_is_too_large_however_it_travels(mirror):
    xml = mirror.envelope(echo(text="a" * MAX_ENVELOPE_BYTES))

    assert mirror.post(xml).fault == "too_large"
    assert mirror.post(iter([xml])).fault == "too_large"
    assert mirror.post(wire.related(wire.part("root@test", xml)), wire.RELATED).fault == "too_large"


def test_an_envelope_at_the_limit_is_read(mirror):
    text = "a" * (MAX_ENVELOPE_BYTES - len(mirror.envelope(echo())) + 1)

    assert mirror.post(mirror.envelope(echo(text=text))).text_of("text") == text


def test_a_header_is_ignored_unless_it_must_be_understood(mirror):
    header = '<s:Header><Security xmlns="urn:other" s:mustUnderstand="{}"/></s:Header>'

    assert mirror.post(mirror.envelope(echo(), header.format(0))).status == 200
    assert mirror.post(mirror.envelope(echo(), header.format(1))).fault == "malformed"


def test_a_bad_request_is_not_copied_to_the_log(mirror, caplog):
    caplog.set_level(logging.DEBUG)

    mirror.post(b"<unclosed>hunter2")
    mirror.post(mirror.envelope(echo(number="hunter2")))

    assert "hunter2" not in caplog.text


def test_damage_anywhere_in_a_request_is_never_an_internal_error(mirror):
    chance = random.Random(1)
    plain = mirror.envelope(echo("<day>2020-01-01</day><settings><name>a</name><value>b</value></settings>"))
    packaged = wire.related(mirror.root(), wire.part("file@test", b"content"))

    for sound, content_type in [(plain, "text/xml"), (packaged, wire.RELATED)] * 150:
        at = chance.randrange(len(sound))
        damaged = sound[:at] + chance.randbytes(chance.randrange(2)) + sound[at + chance.randrange(1, 9) :]
        assert mirror.post(damaged, content_type).fault in (None, "malformed"), damaged
