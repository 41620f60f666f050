import base64
import hashlib
import random
from contextlib import ExitStack, closing, suppress
from email import message_from_bytes
from io import BytesIO
from itertools import chain

import pytest
import zeep

from harvestry_common.errors import Busy, HarvestryError, Malformed, NotAuthenticated, Unavailable
from harvestry_common.limits import MAX_TRANSFERS
from tests.memory import in_less_memory_than
from tests.wsdl import wire
from tests.wsdl.mirror import NAME, SECRET, zeros
from wsdl import mtom
from wsdl.client import connect
from wsdl.mtom import Attachment

AWKWARD = [b"", b"\r", b"\n", b"\r\n", b"\r\n\r\n", b"\r\nmiddle\r\n", b"--", b"\r\n--", b"\r\n--cut-her"]
AWKWARD += [b"x--cut-here--\r\n", b"\r\n--cut-herE\r\nContent-ID: <a>\r\n\r\n", bytes(range(256))]
LARGE = 64


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def awkward_bytes(chance):
    pieces = [chance.choice([*AWKWARD, chance.randbytes(9)]) for _ in range(chance.randrange(12))]
    return b"".join(pieces).replace(b"\r\n--cut-here", b"\r\n--cut")


def in_little_memory():
    """Server and client are both in this process, so this watches the two."""
    return in_less_memory_than(LARGE * 2**20 / 4)


@pytest.mark.parametrize("content", AWKWARD, ids=range(len(AWKWARD)))
def test_awkward_bytes_survive_both_ways(mirror, content):
    assert b"".join(mirror.client.echo_file(Attachment.of_bytes(content)).blocks) == content


def test_awkward_bytes_survive_at_the_edges_of_blocks(mirror):
    chance = random.Random(1)
    for _ in range(25):
        content = chance.randbytes(mtom.READ_BYTES - chance.randrange(1000)) + awkward_bytes(chance)
        assert b"".join(mirror.client.echo_file(Attachment.of_bytes(content)).blocks) == content


def test_a_message_is_read_alike_wherever_the_network_splits_it(mirror):
    chance = random.Random(2)
    for _ in range(500):
        content = awkward_bytes(chance)
        stream = BytesIO(wire.related(mirror.root(), wire.part("file@test", content)))
        message = mtom.decode(wire.RELATED, lambda size, stream=stream: stream.read(chance.randint(1, 20)))
        assert b"".join(message.attachment.blocks) == content


def test_a_message_cut_short_anywhere_never_looks_whole(mirror):
    whole = wire.related(mirror.root(), wire.part("file@test", b"content")).rstrip()
    for length in range(len(whole)):
        with pytest.raises(Malformed):
            list(mtom.decode(wire.RELATED, BytesIO(whole[:length]).read).attachment.blocks)


@pytest.mark.parametrize("content", AWKWARD, ids=range(len(AWKWARD)))
def test_a_stock_zeep_client_gets_its_bytes_back(mirror, content):
    client = zeep.Client(f"{mirror.url}?wsdl")
    client.transport.session.headers["Authorization"] = mirror.authorization

    assert (client.service.echo_file(content) or b"") == content


def test_a_reply_is_mime_of_a_stated_length(mirror):
    reply = mirror.post(wire.related(mirror.root("echo_file"), wire.part("file@test", b"\0a")), wire.RELATED)

    head = f"Content-Type: {reply.headers['Content-Type']}\r\n\r\n".encode()
    root, attached = message_from_bytes(head + reply.body).get_payload()
    assert int(reply.headers["Content-Length"]) == len(reply.body)
    assert root.get_content_type() == "application/xop+xml"
    assert f'href="cid:{attached["Content-ID"].strip("<>")}"' in root.get_payload()
    assert attached["Content-Transfer-Encoding"].lower() == "binary"
    assert attached.get_payload(decode=True) == b"\0a"


def test_inline_base64_may_be_broken_into_lines(mirror):
    lines = base64.encodebytes(bytes(range(256))).decode()

    reply = mirror.post(mirror.envelope(f"<digest><content>\n{lines}</content></digest>"))

    assert reply.text_of("result") == sha256(bytes(range(256)))


def test_a_request_may_come_in_chunks_with_a_preamble_and_an_xml_declaration(mirror):
    chance = random.Random(3)
    content = chance.randbytes(50_000)
    root = mirror.root().replace(b"<s:Envelope", b'<?xml version="1.0" encoding="UTF-8"?><s:Envelope')
    stream = BytesIO(b"A preamble.\r\n" + wire.related(root, wire.part("file@test", content)))

    reply = mirror.post(iter(lambda: stream.read(chance.randint(1, 999)), b""), wire.RELATED)

    assert reply.text_of("result") == sha256(content)


def test_a_message_whose_parts_do_not_fit_is_malformed(mirror):
    root, file = mirror.root(), wire.part("file@test", b"content")
    as_text = wire.part("root@test", mirror.envelope(f"<refuse><code>{wire.INCLUDE}</code></refuse>"))
    cases = {
        "no parts": b"--cut-here--\r\n",
        "no attachment": wire.related(root),
        "the attachment first": wire.related(file, root),
        "another attachment": wire.related(root, wire.part("other@test", b"content")),
        "a part too many": wire.related(root, file, file),
        "two references": wire.related(
            root.replace(b"</content>", wire.INCLUDE.encode() + b"</content>"), file
        ),
        "base64": wire.related(root, wire.part("file@test", b"YQ==", "base64")),
        "an attachment for text": wire.related(as_text, file),
        "no boundary": bytes(2**21),
        "a long epilogue": wire.related(root, file) + bytes(2**21),
    }

    faults = {name: mirror.post(body, wire.RELATED).fault for name, body in cases.items()}

    assert faults == dict.fromkeys(cases, "malformed")


def test_large_files_stream_both_ways(mirror):
    expected = sha256(bytes(LARGE * 2**20))
    with in_little_memory():
        assert mirror.client.digest(zeros(LARGE)) == expected
        assert sum(map(len, mirror.client.zeros(LARGE).blocks)) == LARGE * 2**20


def test_one_huge_chunk_is_not_held_whole(mirror):
    head = mirror.root() + b"\r\n" + wire.part("file@test", b"")
    size = b"%x\r\n" % (len(head) + LARGE * 2**20 + len(wire.CLOSING))
    body = chain([size, head], zeros(LARGE).blocks, [wire.CLOSING, b"\r\n0\r\n\r\n"])

    with in_little_memory():
        assert mirror.post(body, wire.RELATED, Transfer_Encoding="chunked").status == 200


def test_a_refused_upload_is_not_held_and_its_sender_hears_why(mirror):
    with in_little_memory():
        with pytest.raises(NotAuthenticated):
            connect(mirror.contract, mirror.base_url, NAME, "wrong").digest(zeros(LARGE))
        with pytest.raises(HarvestryError, match="Something went wrong"):
            mirror.client.crash(zeros(LARGE))


def test_a_sender_that_asks_whether_to_continue_is_served(mirror):
    body = wire.related(mirror.root(), wire.part("file@test", b"a"))

    assert mirror.post(body, wire.RELATED, Expect="100-continue").text_of("result") == sha256(b"a")


@pytest.mark.parametrize("blocks", [[b"short"], [b"much too long"]])
def test_an_attachment_that_changes_size_is_not_delivered(mirror, blocks):
    with pytest.raises(Malformed, match="changed in size"):
        mirror.client.digest(Attachment(blocks, 8))

    assert sha256(blocks[0]) not in mirror.reflection.digested


def test_a_file_that_cannot_be_read_is_not_blamed_on_the_service(mirror, tmp_path):
    with pytest.raises(FileNotFoundError):
        mirror.client.digest(Attachment.of_file(tmp_path / "gone", 0, 1))


def test_a_download_that_breaks_off_raises(mirror):
    with closing(wire.Line(mirror.port)) as line:
        line.drop_at["down"] = 3_000_000
        fetched = connect(mirror.contract, line.url, NAME, SECRET).zeros(4)

        with pytest.raises(Unavailable):
            list(fetched.blocks)


def test_downloads_that_are_dropped_unread_give_their_places_back(mirror):
    def served():
        with suppress(Busy):
            return mirror.client.zeros(LARGE) is not None

    for _ in range(MAX_TRANSFERS + 2):
        wire.eventually(served)


def test_slow_uploads_cannot_starve_other_calls(mirror):
    def served():
        with suppress(Busy):
            return mirror.client.digest(zeros(1))

    beginning = mirror.root() + b"\r\n" + wire.part("file@test", b"slow")
    with ExitStack() as stalled:
        for _ in range(MAX_TRANSFERS + 4):
            stalled.enter_context(wire.begun(mirror.url, mirror.authorization, beginning, 10**6))
        wire.eventually(lambda: not served())

        assert mirror.client.character(65) == "aAb"
        assert set(b"".join(mirror.client.zeros(1).blocks)) == {0}

    wire.eventually(served)
    assert sha256(b"slow") not in mirror.reflection.digested
