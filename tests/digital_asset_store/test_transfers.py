import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from uuid import uuid4

import pytest

from harvestry_common.errors import (
    Busy,
    ChecksumMismatch,
    Conflict,
    Invalid,
    NoSpace,
    NotFound,
    Unavailable,
    WrongOffset,
)
from tests.digital_asset_store.stores import SECRET, damage, described
from tests.wsdl import wire
from wsdl import transfers
from wsdl.asset_store import ASSET_STORE, Holding
from wsdl.client import connect
from wsdl.mtom import Attachment

NAME = "warcs/a.warc.gz"
CONTENT = random.Random(1).randbytes(3_000_000)
FILE = described(NAME, CONTENT)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_bytes(CONTENT)
    return tmp_path / "source"


@pytest.fixture
def line(store):
    with closing(wire.Line(store.port)) as line:
        yield line


def send(store, result, start=0, end=None, file=FILE):
    return store.core.save_file(result, file, start, Attachment.of_bytes(CONTENT[start:end]))


def upload_when_free(client, result, source):
    def uploaded():
        with suppress(Busy):
            transfers.upload(client, result, FILE, source)
            return True

    wire.eventually(uploaded)


@contextmanager
def under_way(store, result, file=FILE):
    """An upload that pauses after a third of CONTENT. Yields a function that finishes it."""
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in vars(file).items())
    arguments = f"<result>{result}</result><file>{fields}</file><offset>0</offset>"
    root = wire.envelope(ASSET_STORE, f"<save_file>{arguments}<content>{wire.INCLUDE}</content></save_file>")
    body = wire.related(wire.part("root@test", root), wire.part("file@test", CONTENT))
    with wire.begun(store.url, wire.basic("core", SECRET), body[:1_000_000], len(body)) as connection:

        def finish():
            connection.send(body[1_000_000:])
            return wire.reply_on(connection)

        wire.eventually(lambda: any(part.stat().st_size for part in store.parts()))
        yield finish


def age(paths, days):
    for path in paths:
        then = path.stat().st_mtime - days * 86400
        os.utime(path, (then, then))


@pytest.mark.parametrize("content", [b"", b"\r\n", CONTENT], ids=len)
def test_a_file_comes_back_as_it_was_sent(store, result, source, tmp_path, content):
    source.write_bytes(content)
    file = transfers.describe(source, NAME)

    transfers.upload(store.agent(result), result, file, source)

    assert transfers.download(store.core, result, NAME, tmp_path / "copy") == file
    assert (tmp_path / "copy").read_bytes() == content
    assert not list(tmp_path.rglob("*.part"))
    assert not store.on_disk(result).path(NAME).stat().st_mode & 0o222


def test_a_stored_file_is_not_sent_twice(store, result, source, line):
    send(store, result)

    transfers.upload(connect(ASSET_STORE, line.url, "core", SECRET), result, FILE, source)

    assert line.carried["up"] < 5000
    assert send(store, result) == Holding(stored=True, offset=FILE.size)
    assert store.core.list_files(result, None) == [FILE]


def test_a_name_is_not_given_to_other_content(store, result):
    store.put(result, NAME, b"first")

    with pytest.raises(Conflict, match="never change"):
        send(store, result)

    assert store.get(result, NAME) == b"first"


@pytest.mark.parametrize("pieces", [[0], [0, 1000]])
def test_content_with_the_wrong_checksum_is_not_kept(store, result, pieces):
    with pytest.raises(ChecksumMismatch):
        for start, end in zip(pieces, [*pieces[1:], None], strict=True):
            send(store, result, start, end, replace(FILE, sha256="0" * 64))

    assert store.core.list_files(result, None) == store.parts() == []


@pytest.mark.parametrize("change", [{"size": 10}, {"size": -1}, {"sha256": "abc"}, {"sha256": "A" * 64}])
def test_a_false_description_is_refused(store, result, change):
    with pytest.raises(Invalid):
        send(store, result, file=replace(FILE, **change))

    assert store.core.list_files(result, None) == store.parts() == []


def test_a_file_may_come_in_pieces_across_a_restart_and_is_unseen_until_whole(store, result):
    assert send(store, result, 0, 1000) == Holding(stored=False, offset=1000)
    with pytest.raises(NotFound):
        store.get(result, NAME)

    store.restart()

    assert store.core.offer_file(result, FILE) == Holding(stored=False, offset=1000)
    assert send(store, result, 1000).stored
    assert store.get(result, NAME) == CONTENT


@pytest.mark.parametrize("offset", [-1, 0, 999, 1001])
def test_a_repeated_or_misplaced_piece_changes_nothing(store, result, offset):
    send(store, result, 0, 1000)

    with pytest.raises(WrongOffset, match="has 1000 bytes"):
        send(store, result, offset, 2000)

    assert send(store, result, 1000).stored


def test_a_misplaced_first_piece_leaves_nothing_behind(store, result):
    with pytest.raises(WrongOffset):
        send(store, result, 1000)

    assert store.parts() == []


def test_an_upload_resumes_where_the_connection_dropped(store, result, source, line):
    client = connect(ASSET_STORE, line.url, "core", SECRET)
    line.drop_at["up"] = 2_000_000
    with pytest.raises(Unavailable):
        transfers.upload(client, result, FILE, source)
    wire.eventually(lambda: store.core.offer_file(result, FILE).offset > 1_995_000)

    upload_when_free(client, result, source)

    assert store.get(result, NAME) == CONTENT
    assert line.carried["up"] < 2 * FILE.size - 1_000_000


def test_a_beginning_that_was_damaged_in_the_store_is_sent_again(store, result, source):
    send(store, result, 0, 1000)
    damage(store.parts()[0], bytes(1000))

    with pytest.raises(ChecksumMismatch):
        transfers.upload(store.core, result, FILE, source)
    transfers.upload(store.core, result, FILE, source)

    assert store.get(result, NAME) == CONTENT


def test_a_file_is_received_from_one_sender_at_a_time(store, result):
    with under_way(store, result) as finish:
        with pytest.raises(Busy):
            send(store, result)

        assert finish().text_of("stored") == "true"


def test_senders_that_compete_all_end_with_the_one_sound_file(store, result, source):
    def compete(_):
        for _ in range(20):
            with suppress(WrongOffset):
                return upload_when_free(store.core, result, source)
        pytest.fail("never acknowledged")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(compete, range(6)))

    assert store.get(result, NAME) == CONTENT
    assert store.parts() == []


def test_a_file_that_is_on_its_way_during_sealing_stays_out(store, result):
    with under_way(store, result) as finish:
        store.core.seal_result(result, [])

        assert finish().fault == "conflict"

    assert store.core.list_files(result, None) == store.parts() == []


def test_a_download_resumes_where_the_connection_dropped(store, result, line, tmp_path):
    send(store, result)
    client = connect(ASSET_STORE, line.url, "core", SECRET)
    line.drop_at["down"] = 2_000_000
    with pytest.raises(Unavailable):
        transfers.download(client, result, NAME, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()

    transfers.download(client, result, NAME, tmp_path / "copy")

    assert (tmp_path / "copy").read_bytes() == CONTENT
    assert line.carried["down"] < FILE.size + 1_000_000


@pytest.mark.parametrize("left", [b"other", CONTENT, CONTENT + b"more"], ids=len)
def test_what_an_earlier_download_left_does_not_spoil_this_one(store, result, tmp_path, left):
    send(store, result)
    (tmp_path / "copy.part").write_bytes(left)

    transfers.download(store.core, result, NAME, tmp_path / "copy")

    assert (tmp_path / "copy").read_bytes() == CONTENT


@pytest.mark.parametrize("remains", [b"rotten", b"rot"])
def test_a_damaged_file_is_never_downloaded_as_sound(store, result, tmp_path, remains):
    store.put(result, NAME, b"stored")
    damage(store.on_disk(result).path(NAME), remains)

    with pytest.raises(ChecksumMismatch):
        transfers.download(store.core, result, NAME, tmp_path / "copy")

    assert not list(tmp_path.glob("copy*"))


def test_ranges_are_cut_to_the_file(store, result):
    store.put(result, NAME, b"0123456789")
    ranges = {(0, 0): b"", (2, 3): b"234", (8, 99): b"89", (10, None): b"", (-3, None): b"789"}
    ranges |= {(-3, 2): b"78", (-(2**63), 2**63 - 1): b"0123456789"}

    assert {each: store.get(result, NAME, *each) for each in ranges} == ranges
    for beyond in [(11, None), (0, -1)]:
        with pytest.raises(Invalid, match="has 10 bytes"):
            store.get(result, NAME, *beyond)


def test_below_the_floor_files_wait_while_reading_and_sealing_go_on(store, result, source):
    log = store.put(result, "logs/crawl.log", b"kept")
    store.restart(floor=2**60)

    for attempt in (lambda: store.core.offer_file(result, FILE), lambda: send(store, result)):
        with pytest.raises(NoSpace, match="Free some space"):
            attempt()
    assert store.core.offer_file(result, log).stored
    assert store.core.seal_result(result, [log]).sealed
    assert store.get(result, log.name) == b"kept"


def test_room_promised_to_one_upload_is_not_promised_to_another(store, result):
    large = replace(FILE, size=shutil.disk_usage(store.folder).free * 2 // 3)

    with under_way(store, result, large), pytest.raises(NoSpace):
        store.core.offer_file(uuid4(), large)


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="there is no /dev/full to stand for a disk")
def test_a_disk_that_fills_during_an_upload_is_a_reason_to_wait(store, result):
    send(store, result, 0, 0)
    (part,) = store.parts()
    part.unlink()
    part.symlink_to("/dev/full")

    with pytest.raises(NoSpace):
        send(store, result)

    part.unlink()
    assert send(store, result).stored


def test_sealing_clears_away_the_unfinished_uploads_of_that_result_only(store, result):
    other = uuid4()
    send(store, result, 0, 1000)
    send(store, other, 0, 1000)

    store.core.seal_result(result, [])

    assert len(store.parts()) == 1
    assert store.core.offer_file(other, FILE).offset == 1000


@pytest.mark.parametrize("occasion", ["restart", "offer"])
def test_an_upload_that_nobody_resumes_is_cleared_away(store, result, occasion):
    send(store, uuid4(), 0, 1000)
    age(store.parts(), days=2)
    send(store, result, 0, 1000) if occasion == "offer" else store.restart()

    assert [part.name for part in store.parts() if str(result) not in part.name] == []


def test_an_upload_under_way_is_not_cleared_away(store, result):
    with under_way(store, result) as finish:
        age(store.parts(), days=2)
        store.core.offer_file(uuid4(), FILE)

        assert finish().text_of("stored") == "true"
