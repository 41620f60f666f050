"""Renewals, stale pages and lapsed logins: the times when something could be lost unnoticed."""

import re
from datetime import date

from playwright.sync_api import expect
from sqlalchemy import update

from core_server.accounts.models import Login
from core_server.authorisations.models import Exclusion, Permission
from core_server.authorisations.services import linkable_permissions
from core_server.columns import now
from core_server.selection.targets import create_target
from core_server.targets.addresses import clean_seeds
from core_server.targets.models import Target
from tests.curator import PASSWORD, text_of
from tests.system.browsing import log_in, press


def with_a_renewal(library):
    """Permission 1 has the seed of target 1 and an exclusion. Permission 2 is from the same agent."""
    library.queue("https://example.org/")
    library.queue("https://example.org/other/")
    with library.database.writing() as session:
        session.add(Exclusion(permission_id=1, pattern="example.org/private", reason="Members only"))


def links_of(library, target):
    with library.database.reading() as session:
        return [each.id for each in session.get(Target, target).seeds[0].permissions]


def test_exclusions_go_with_transferred_seeds(library, curator):
    with_a_renewal(library)

    curator.press("/permissions/1/transfer", to=2)

    assert links_of(library, 1) == [2]
    assert "example.org/private Members only" in text_of(curator.get("/permissions/2"))


def test_seeds_keep_their_permission_until_its_renewal_starts(library, curator):
    with_a_renewal(library)
    with library.database.writing() as session:
        session.get(Permission, 2).starts_on = date(2999, 1, 1)

    assert "keep the old one too" in text_of(curator.press("/permissions/1/transfer", to=2))

    assert links_of(library, 1) == [1, 2]


def test_only_a_later_grant_from_the_same_agent_sets_a_refusal_aside(library, curator):
    def linkable():
        with library.database.reading() as session:
            return [each.id for each in linkable_permissions(session, 1, "https://example.org/new/")]

    with_a_renewal(library)
    curator.press("/permissions/2/revoke", evidence="No more.")
    assert linkable() == [1, 2]
    assert "Held harvests" in text_of(curator.get("/"))

    assert "has not come yet" in text_of(curator.post("/permissions/2/approve", on="2999-01-01"))
    curator.press("/permissions/2/approve")
    curator.press("/permissions/1/revoke", evidence="Replaced.")
    assert linkable() == [2]


def test_an_approver_is_stopped_if_seeds_were_added_while_they_looked(library, curator):
    library.queue("https://example.org/")
    target = library.do(create_target, name="Candidate", seeds=["https://example.org/a/"]).id

    def approve_button():
        return re.search(r'action="([^"]+/approve[^"]*)"', curator.get(f"/targets/{target}").text)[1]

    stale = approve_button()
    curator.press(f"/targets/{target}/seeds/new", seeds="https://example.org/b/")

    assert "changed while you were looking" in text_of(curator.post(stale))
    assert "The target is approved" in text_of(curator.press(approve_button()))


def test_the_second_editor_is_shown_what_they_would_replace(library, curator):
    library.queue()
    curator.press("/targets/1/edit", name="example.org", reference="MS-17", revision=1)

    stale = curator.post("/targets/1/edit", name="example.org", reference="", revision=1)

    assert "reference is “MS-17”" in text_of(stale)


def test_several_addresses_on_a_line_are_several_seeds():
    typed = [
        "https://a.example/1, https://a.example/2 www.b.example",
        "https://c.example/?u=a,https://d.example/",
    ]

    assert [seed.partition("//")[2] for seed in clean_seeds(typed)] == [
        "a.example/1",
        "a.example/2",
        "www.b.example/",
        "c.example/?u=a,https://d.example/",
    ]


def test_what_was_typed_comes_back_after_a_login_has_ended(library, browser):
    library.queue()
    with browser.new_page() as page:
        log_in(page, f"{library.settings.url}/targets/1/edit", PASSWORD)
        page.locator("#description").fill("An hour's careful work")
        with library.database.writing() as session:
            session.execute(update(Login).values(ended_at=now()))
        press(page, "Save")
        expect(page.get_by_text("has not been saved")).to_be_visible()

        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Log in")

        expect(page.locator("#description")).to_have_value("An hour's careful work")
        press(page, "Save")
        expect(page.locator("main")).to_contain_text("An hour's careful work")
