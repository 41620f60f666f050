"""A curator's way through the pages, over a real store."""

import re

import pytest
from selectolax.lexbor import LexborHTMLParser
from sqlalchemy import select

from core_server.authority import Scope
from core_server.collections.adding import add_material
from core_server.collections.material import forget_titles
from core_server.collections.models import Extent, Material
from core_server.collections.pieces import Choice
from core_server.collections.services import create_collection, set_co_curators
from core_server.review.services import endorse
from tests.curator import Curator, text_of
from tests.people import fields_of
from tests.warcs import response
from tests.webapp.reviewing import SITE, link, open_desk, page, texts
from tests.world.collections import IMAGE

SEEDS = (f"{SITE}/a/", f"{SITE}/b/")


def logged(path, hops="-", via="-", seed=SEEDS[0]):
    when = "2026-01-01T00:00:00.000Z"
    return f"{when} 200 12 {SITE}{path} {hops} {via} text/html #001 20260101000000000+1 sha1:A {seed} -\n"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with open_desk(tmp_path_factory.mktemp("desk")) as opened:
        log = logged("/a/") + logged("/a/more", "L", SEEDS[0]) + logged("/b/", seed=SEEDS[1])
        opened.harvest(page("/a/"), page("/a/more"), page("/b/"), seeds=SEEDS, logs={"crawl.log": log})
        opened.library.do(endorse, 1, 1, "")
        opened.library.user("guest", Scope.AGENCY, agency="Museum")
        yield opened


def new(desk, name, **options):
    return desk.library.do(create_collection, {"name": name}, **options).path


def send(desk, path, fields, **files):
    parts = {name: (None, value) for name, value in fields.items()} | files
    return desk.curator.http.post(desk.curator.url + path, files=parts, timeout=60)


def test_a_new_collection_is_reviewed_edited_and_confirmed_with_its_image(desk):
    typed = {
        "name": "Floods",
        "description": "Line one\r\nLine two",
        "labels": "News\nAid",
        "co_curators": "guest",
    }
    blank = fields_of(desk.get("/collections/new"))
    refused = send(desk, "/collections/new", blank | typed, image=("a.png", b"<svg/>"))
    assert refused.status_code == 400 and "not a PNG" in text_of(refused)

    review = send(desk, "/collections/new", blank | typed, image=("a.gif", IMAGE))

    assert "Library Museum" in text_of(review) and "GIF" in text_of(review)
    assert "Floods" not in text_of(desk.get("/collections"))
    again = send(desk, "/collections/new", fields_of(review) | {"edit": "yes"})
    review = send(desk, "/collections/new", fields_of(again) | {"name": "Floods of 2026"})
    first, second = (send(desk, "/collections/new", fields_of(review) | {"confirm": "yes"}) for _ in range(2))
    assert first.url == second.url and texts(first, "h1") == ["Floods of 2026"]
    assert texts(first, ".menu-labels a") == ["News", "Aid"]
    image = desk.get(LexborHTMLParser(first.text).css_first("img.welcome").attributes["src"])
    assert (image.content, image.headers["Content-Type"]) == (IMAGE, "image/gif")
    assert "Floods of 2026" in text_of(Curator(desk.curator.url, "guest").get("/collections?whose=mine"))


def test_a_stale_form_keeps_a_co_curator_who_was_added_meanwhile(desk):
    home = new(desk, "Stale", image=IMAGE)
    form = fields_of(desk.get(f"{home}/edit"))
    desk.library.do(set_co_curators, int(home.rpartition("/")[2]), ["guest"])

    saved = send(desk, f"{home}/edit", form | {"name": "Fresh", "no_image": "y"})

    assert texts(saved, "h1") == ["Fresh"] and "Co-curators guest" in text_of(saved)
    assert desk.get(f"{home}/image").status_code == 404


def test_a_seed_a_page_and_the_whole_are_previewed_added_published_and_withdrawn(desk):
    home = new(desk, "Parts", label_names=["News"])
    inside = link(desk.get(f"{home}/add"), "tbody a.button")
    assert texts(desk.get(inside), "td.item") == list(SEEDS)
    pages = desk.get(link(desk.get(inside), "td.tight a"))
    assert texts(pages, "td.item") == [SEEDS[0], f"{SITE}/a/more"]
    assert desk.get(link(pages, "td.tight a")).ok

    preview = desk.post(f"{home}/preview", selected=[f"1 seed {SEEDS[0]}", f"1 page {SEEDS[1]}"])

    assert re.search(r"/grant/.+/\d{14}/https://example.org/a/$", link(preview, "td.item a"))
    assert all(each.startswith("Scheme") for each in texts(preview, "td.reason"))
    assert "No items yet" in text_of(desk.get(f"{home}/material"))
    held = desk.submit(preview, "Add 2 items")
    assert texts(held, "td.figure") == ["1", "2"]
    desk.submit(desk.post(f"{home}/preview", selected="1"), "Add 1 item")
    assert texts(desk.get("/collections?q=parts"), "td.figure") == ["3"]
    assert "Published" in text_of(desk.submit(desk.get(home), "Publish it"))
    assert "Parts" in text_of(desk.get("/harvests/1/collections"))
    assert "Parts" in text_of(desk.post("/harvests/1/unendorse"))
    item = link(held, "td.item a")
    assert texts(desk.post(item, title="About us"), "h2.item") == ["About us"]
    desk.submit(desk.get(f"{home}/material"), "Withdraw them", selected=item.rpartition("/")[2], note="Dull")
    assert "Dull" in text_of(desk.get(f"{home}/material?show=withdrawn"))
    [row] = [each for each in texts(desk.get("/reports/collections"), "tbody tr") if "Published" in each]
    assert re.search(r" 2 3 [\d.]+ \w+ 3 1 0 0 0 0$", row), row

    guest = Curator(desk.curator.url, "guest")
    guest_home = desk.library.do(
        create_collection, {"name": "Theirs"}, by=desk.library.user("b", Scope.ALL, agency="B")
    )
    assert guest.get(guest_home.path).status_code == 403
    lent = LexborHTMLParser(desk.get(f"{guest_home.path}/borrow").text).css_first("[name=selected]")
    refused = desk.post(f"{guest_home.path}/preview", borrowing="yes", selected=lent.attributes["value"])
    assert "Cannot be added" in text_of(refused) and link(refused, "td.reason a").startswith("/rights?url=")
    assert "Cannot be added" in text_of(desk.submit(refused, "Check again"))


@pytest.mark.parametrize(
    ("selected", "status", "words"),
    [
        (f"1 page {SITE}/never", 409, "has no page"),
        (f"1 seed {SITE}/a/more", 400, "is not a seed"),
        ("1 page ", 400, "cannot be empty"),
        ("1 most", 400, "cannot be read"),
        ("99", 404, "no harvest 99"),
        ([f"1 page {SITE}/{n}" for n in range(201)], 400, "between 1 and 200"),
    ],
    ids=range(6),
)
def test_a_bad_choice_is_refused_with_its_reason(desk, request, selected, status, words):
    home = new(desk, request.node.name)

    reply = desk.post(f"{home}/add", selected=selected)

    assert reply.status_code == status and words in text_of(reply)


def test_labels_following_transfer_and_deletion(desk):
    home, heir = new(desk, "Arranged"), desk.library.user("heir", Scope.OWNER)
    for name in ("News", "Aid"):
        labels = desk.post(f"{home}/labels", labels=name)
    assert texts(desk.submit(labels, "Move up"), "td:first-child") == ["Aid", "News"]
    following = desk.submit(desk.get(f"{home}/following?q=example"), "Follow")
    assert "It follows nothing" in text_of(desk.submit(following, "Stop following"))
    assert "owned by heir" in text_of(desk.post(f"{home}/transfer", owner_id=heir.user_id))
    assert "Arranged" not in text_of(desk.submit(desk.get(home), "Delete the collection"))


def test_a_page_takes_its_own_title_until_it_is_erased(desk):
    library, urls = desk.library, [f"{SITE}/{name}" for name in ("erased", "kept", "bare")]
    bodies = ["<title>Te  reo\nMāori</title>", "<title>Kept</title>", "<p>None"]
    harvest = desk.harvest(*map(response, urls, bodies), inspected=True)
    library.do(endorse, harvest, 1, "")
    collection = library.do(create_collection, {"name": "Titles"})

    choices = [Choice(harvest, Extent.PAGE, url) for url in urls]
    added = add_material(library.core, library.admin, collection.id, choices)

    assert [each.title for each in added] == ["Te reo Māori", "Kept", urls[2]]
    with library.database.writing() as session:
        forget_titles(session, select(Material.result_id), urls[:1])
        assert [session.get(Material, each.id).title for each in added] == [urls[0], "Kept", urls[2]]
