import pytest
from selectolax.lexbor import LexborHTMLParser

from core_server.authorisations.services import record_permission
from core_server.selection.lifecycle import TargetAction, move_target
from tests.checking import checking
from tests.core_server.library import CONSENT
from tests.curator import text_of
from tests.sites import Site


@pytest.fixture
def site():
    with Site() as site:
        site.page("/")
        site.page("/new")
        site.redirect("/old", "/new")
        yield site


@pytest.fixture
def checker(library, tmp_path):
    with checking(library, tmp_path / "agent") as started:
        yield started


def checked(checker, curator, *seeds):
    path = f"/targets/{checker.target(*seeds, name='Daily news')}/check"
    curator.press(path)
    checker.finish()
    return path


def press(curator, path, label):
    """As a browser would send the form that has this button."""
    forms = LexborHTMLParser(curator.get(path).text).css("main form")
    (form,) = [each for each in forms if label in each.text()]
    fields = {each.attributes["name"]: each.attributes["value"] for each in form.css("input")}
    fields |= {each.parent.attributes["name"]: each.attributes["value"] for each in form.css("[selected]")}
    return curator.press(form.attributes["action"], **fields)


def test_the_page_updates_itself_until_the_check_is_done(checker, curator, site):
    path = f"/targets/{checker.target(site.url('/old'))}/check"
    assert "not been checked" in text_of(curator.get(path))

    waiting = press(curator, path, "Check now")
    assert "data-refresh" in waiting.text and "No agent is in touch" in text_of(waiting)
    assert "1 target still to check. No agent" in text_of(curator.get("/targets/checks"))
    checker.finish()

    done = curator.get(path)
    assert "data-refresh" not in done.text and "No problems" in text_of(done, "#situation")
    assert text_of(done, ".hops") == f"{site.url('/old')} HTTP 301 {site.url('/new')} HTTP 200"


def test_one_press_takes_the_address_that_a_seed_redirects_to(checker, curator, site):
    path = checked(checker, curator, site.url("/old"))
    assert curator.post(f"{path}/take", seed=1, address=site.url("/else")).status_code == 409

    press(curator, path, "Use the new address")
    checker.finish()

    assert text_of(curator.get(path), ".hops") == f"{site.url('/new')} HTTP 200"
    assert "Changed the seed" in text_of(curator.get("/targets/1/history"))


def test_deactivating_the_failing_seeds_takes_the_target_off_the_list(checker, curator, site):
    path = checked(checker, curator, site.url(), site.url("/gone"))
    assert "Daily news Failed" in text_of(curator.get("/targets/checks"))
    assert curator.post(f"{path}/deactivate", selected=[1, 2]).status_code == 409

    page = press(curator, path, "Deactivate the seed")

    assert "/gone" not in text_of(page, "#findings")
    assert "Daily news" not in text_of(curator.get("/targets/checks"))


def test_a_check_can_be_put_off_and_an_approved_target_harvested_anyway(library, checker, curator, site):
    library.do(record_permission, CONSENT, [site.url()])
    path = checked(checker, curator, site.url("/gone"))
    page = press(curator, path, "Check later")
    assert "The next check is on" in text_of(page) and "HTTP 404" in text_of(page)
    assert "must be approved" in text_of(page)

    library.do(move_target, 1, TargetAction.APPROVE)

    assert press(curator, path, "Harvest anyway").url.endswith("/harvests/1")
