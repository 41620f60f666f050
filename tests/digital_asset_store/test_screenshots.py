from dataclasses import replace
from uuid import uuid4

import pytest

from digital_asset_store.likeness import likeness
from harvestry_common.errors import Conflict, Forbidden, Invalid, NoSpace, NotFound, TooLarge
from tests.digital_asset_store.stores import contents_of
from wsdl.asset_store import Purged
from wsdl.mtom import Attachment
from wsdl.rendering import MOSAIC_COLUMNS, MOST_SCREENSHOT_BYTES, Screenshot, Side, View

URL = "http://a.test/a?x=../y"
WHITE, RED, BLUE = b"\xff\xff\xff", b"\xff\0\0", b"\0\0\xff"


def mosaic(*rows):
    return b"".join(colour * MOSAIC_COLUMNS for colour in rows)


def parts(name, *rows):
    return [*(b"\xff\xd8\xff\n" + f"{name} {view}".encode() for view in View), mosaic(*rows or [WHITE])]


def save(client, result, side, content, url=URL, **changes):
    sizes = [len(part) for part in content]
    shot = Screenshot(url=url, side=side, taken_at="2026-01-01T00:00:00+00:00", sizes=sizes)
    client.save_screenshot(result, replace(shot, **changes), Attachment.of_bytes(b"".join(content)))


def picture(store, result, side, view=View.FULL):
    return b"".join(store.core.fetch_screenshot(result, URL, side, view).blocks)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ([WHITE] * 3, [WHITE] * 9, 100),
        ([RED, BLUE, *[WHITE] * 20], [RED, *[WHITE] * 21], 50),
        ([RED, WHITE, WHITE], [RED, WHITE, WHITE, *[BLUE] * 9], 10),
        ([RED, WHITE, WHITE], [b"\xf8\x04\0", WHITE, WHITE], 100),
        ([RED], [BLUE], 0),
    ],
)
def test_likeness_counts_what_is_not_bare_in_both(one, other, expected):
    assert likeness(mosaic(*one), mosaic(*other)) == likeness(mosaic(*other), mosaic(*one)) == expected


def test_they_lie_beside_the_sealed_result_and_go_with_it(store, harvested):
    held, agent = store.on_disk(harvested), store.agent(harvested)
    sealed = contents_of(held.folder)
    for url, archived in (("http://a.test/same", RED), (URL, BLUE)):
        save(agent, harvested, Side.LIVE, parts("live", RED, WHITE, WHITE), url)
        save(agent, harvested, Side.ARCHIVED, parts("archived", archived, WHITE, WHITE), url)
    save(agent, harvested, Side.ARCHIVED, parts("alone"), "http://a.test/alone")

    listed = store.core.list_screenshots(harvested, 0)
    assert [(page.url, page.likeness) for page in listed.pages] == [
        (URL, 0),
        ("http://a.test/same", 100),
        ("http://a.test/alone", None),
    ]
    assert [picture(store, harvested, Side.LIVE, view) for view in View] == parts("live")[:4]
    assert contents_of(held.folder) == sealed

    store.core.purge_result(harvested)
    with pytest.raises(Purged):
        save(agent, harvested, Side.LIVE, parts("late"))
    assert not held.screenshots.exists()


def test_a_derived_result_is_compared_with_its_ancestors_live_picture(store, harvested):
    save(store.core, harvested, Side.LIVE, parts("live", RED, WHITE, WHITE))
    save(store.core, harvested, Side.ARCHIVED, parts("broken", WHITE, WHITE, WHITE))
    derived = uuid4()
    store.on_disk(derived).write_manifest(partial=False, ancestors=[harvested])
    assert store.core.describe_screenshots(derived, URL).archived is None

    save(store.core, derived, Side.ARCHIVED, parts("mended", RED, WHITE, WHITE))

    assert [store.core.describe_screenshots(each, URL).likeness for each in (harvested, derived)] == [0, 100]
    assert picture(store, derived, Side.LIVE).endswith(b"live full")


def test_a_failure_keeps_the_older_picture_and_a_damaged_one_is_taken_again(store, harvested):
    save(store.core, harvested, Side.LIVE, parts("first"))
    save(store.core, harvested, Side.LIVE, [], remark="The site is gone.")

    assert picture(store, harvested, Side.LIVE).endswith(b"first full")
    assert "The site is gone." in store.core.describe_screenshots(harvested, URL).live.remark

    [path] = store.on_disk(harvested).screenshots.iterdir()
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(NotFound):
        picture(store, harvested, Side.LIVE)
    save(store.core, harvested, Side.LIVE, parts("second"))
    assert picture(store, harvested, Side.LIVE).endswith(b"second full")


@pytest.mark.parametrize(
    ("content", "changes", "error"),
    [
        ([b"<svg onload=alert(1)>", *parts("a")[1:]], {}, Invalid),
        ([*parts("a")[:4], b"1234"], {}, Invalid),
        (parts("a"), {"sizes": []}, Invalid),
        (parts("a")[:2], {}, Invalid),
        (parts("a"), {"taken_at": "noon"}, Invalid),
        ([b"\xff\xd8\xff" + bytes(MOST_SCREENSHOT_BYTES), *parts("a")[1:]], {}, TooLarge),
    ],
)
def test_only_pictures_are_taken(store, harvested, content, changes, error):
    with pytest.raises(error):
        save(store.core, harvested, Side.LIVE, content, **changes)

    assert store.core.describe_screenshots(harvested, URL).live is None


def test_a_ticket_only_saves_them_to_its_own_sealed_result_while_there_is_room(store, harvested, result):
    with pytest.raises(Forbidden):
        save(store.agent(result), harvested, Side.LIVE, parts("a"))
    with pytest.raises(Conflict):
        save(store.agent(result), result, Side.LIVE, parts("a"))
    with pytest.raises(Forbidden):
        store.agent(harvested).describe_screenshots(harvested, URL)
    store.restart(floor=2**60)
    with pytest.raises(NoSpace):
        save(store.agent(harvested), harvested, Side.LIVE, parts("a"))
