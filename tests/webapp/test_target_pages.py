"""Targets and groups, as a curator meets them."""

from selectolax.lexbor import LexborHTMLParser

from core_server.authorisations.models import Exclusion, Permission
from core_server.harvests.models import Harvest
from core_server.schedules.models import Schedule
from core_server.targets.models import Target
from tests.core_server.selecting import (
    alter,
    approved,
    count,
    group,
    links,
    look,
    nominator,
    permit,
    state,
    target,
)
from tests.curator import Curator, text_of
from tests.people import fields_of, submit


def buttons(response):
    return text_of(response, "#actions > :is(a, button), #actions > form > button")


def test_one_press_makes_an_approved_scheduled_target_and_its_first_harvest(library, curator):
    permit(library)

    page = submit(
        curator,
        "/targets/new",
        seeds="a.example.org",
        schedule="weekly",
        run_on_approval="y",
        action="approve",
    )

    assert "is approved" in text_of(page, "[role=status]")
    assert (count(library, Schedule), count(library, Harvest)) == (1, 1)
    assert "a.example.org" in text_of(curator.get("/targets/1/harvests"), "#harvests")


def test_approving_without_a_permission_saves_nothing_and_keeps_what_was_typed(library, curator):
    page = submit(curator, "/targets/new", seeds="example.net", description="Kept.", action="approve")

    assert page.status_code == 400
    assert "has no permission" in text_of(page, "#permission-error")
    assert (text_of(page, "#description"), count(library, Target)) == ("Kept.", 0)
    assert "Record a permission" in text_of(
        curator.press("/targets/new", **fields_of(page), action="nominate")
    )


def test_a_quick_pick_or_no_permission_can_be_chosen(library, curator):
    pick = permit(library, quick_pick="Legal deposit")

    submit(curator, "/targets/new", seeds="example.net", permission=pick)
    submit(curator, "/targets/new", seeds="a.example.org", permission="later")

    assert (links(library, 1), links(library, 2)) == ([[pick]], [[]])


def test_a_seed_that_another_target_has_is_warned_of_once(library, curator):
    target(library, name="First")

    warning = submit(curator, "/targets/new", seeds="http://a.example.org")
    assert "already a seed of First" in text_of(warning, "[role=alert]")
    assert count(library, Target) == 1

    assert "Also a seed of First" in text_of(curator.press("/targets/new", **fields_of(warning)))


def test_a_nominator_nominates_and_an_approver_rejects_with_a_reason(library, curator):
    nominator(library)
    theirs = Curator(library.settings.url, "nominator")
    assert submit(theirs, "/targets/new", seeds="example.net", action="approve").status_code == 403
    assert "Approve" not in buttons(submit(theirs, "/targets/new", seeds="example.net", action="nominate"))
    assert "Reject Approve" in buttons(curator.get("/targets/1"))
    assert text_of(submit(curator, "/targets/1/reject"), "#reason_id-error")

    page = submit(curator, "/targets/1/reject", reason_id="1", note="Not ours.")

    assert "It was rejected on" in text_of(page)
    assert "Not ours." in text_of(theirs.get("/targets/1/history"))
    assert "is reinstated" in text_of(curator.press("/targets/1/reinstate"))


def test_saving_the_forms_untouched_changes_nothing(library, curator):
    details = {"dublin_core": {"type": "Zine", "subject": "Birds"}, "overrides": {"max_bytes": 1234567}}
    number = target(library, selection_type="Imported", **details)
    child = group(library, "Child", parent_id=group(library, "Parent"), one_package=False, **details)

    for path in (f"/targets/{number}/edit", f"/targets/{number}/profile", f"/groups/{child}/edit"):
        assert submit(curator, path).ok

    assert [look(library, each, lambda it: it.revision) for each in (number, child)] == [1, 1]


def test_the_second_of_two_editors_is_told_and_the_history_has_before_and_after(library, curator):
    target(library, name="Old")
    stale = fields_of(curator.get("/targets/1/edit"))
    submit(curator, "/targets/1/edit", name="New", dc_subject="Kea", access_zone="on_site")

    page = curator.post("/targets/1/edit", **stale | {"reference": "B12"})

    assert "changed this while you were editing" in text_of(page, "[role=alert]")
    assert fields_of(page)["reference"] == "B12"
    assert "Name: Old → New" in text_of(curator.get("/targets/1/history"))
    assert "Title New Subject Kea" in text_of(curator.get("/targets/1/description"))


def test_an_override_is_marked_and_a_bad_pattern_is_refused_by_its_line(library, curator):
    target(library)

    assert "line 2" in text_of(submit(curator, "/targets/1/profile", exclude=".*a\n*.pdf"), "#exclude-error")
    assert "3 hops overridden" in text_of(submit(curator, "/targets/1/profile", max_hops="3"))


def test_seeds_are_added_linked_by_search_deactivated_and_deleted(library, curator):
    target(library, "example.net")
    permission = permit(library)
    alter(library, Permission, permission, exclusions=[Exclusion(pattern="example.org/shop", reason="Sold")])
    submit(curator, "/targets/1/seeds/new", seeds="example.com\nexample.edu")
    search = curator.press("/targets/1/seeds", action="search", selected=[1, 2])
    assert "do not match" in text_of(search)

    page = curator.press("/targets/1/seeds", action="link", selected=[1, 2], permission=permission)

    assert links(library, 1) == [[permission], [permission], []]
    assert "example.org/shop Sold" in text_of(page)
    assert "Deactivated" in text_of(
        curator.press("/targets/1/seeds", action="deactivate", selected=3), "tbody"
    )
    assert "Tick the seeds" in text_of(curator.press("/targets/1/seeds", action="unlink"))
    assert "Home page" in text_of(submit(curator, "/targets/1/seeds/1", title="Home page"))
    assert "Deleted 2 seeds" in text_of(curator.press("/targets/1/seeds", action="delete", selected=[2, 3]))


def test_a_target_is_copied_given_away_and_deleted(library, curator):
    target(library, name="News")

    assert text_of(submit(curator, "/targets/1/copy", name="News"), "#name-error")
    assert text_of(submit(curator, "/targets/1/copy"), "h1") == "Copy of News"
    assert "owned by nominator" in text_of(
        submit(curator, "/targets/2/owner", owner_id=nominator(library).user_id)
    )
    assert "Copy of News" not in text_of(curator.press("/targets/2/delete"))


def test_bulk_actions_and_export_carry_the_lists_filter(library, curator):
    target(library, name="News")
    target(library, name="Sport")

    page = curator.get("/targets?q=news&page=1")

    assert "Sport" not in text_of(page, "tbody")
    tree = LexborHTMLParser(page.text)
    assert tree.css_first("#bulk").attributes["action"] == "/targets/bulk?q=news"
    assert tree.css_first("a[href='/targets/export?q=news']")


def test_a_group_is_made_filled_by_search_and_says_whom_it_would_leave_out(library, curator):
    permit(library)
    good, draft = approved(library, name="Good"), target(library, name="Draft")
    submit(curator, "/groups/new", name="Election", group_type="Event")
    assert "Good" not in text_of(curator.get("/groups/3/members/new?q=draft"), "tbody")

    curator.press("/groups/3/members", selected=[good, draft])

    assert "Draft It is pending, not approved." in text_of(curator.get("/targets/3"), "#left-out")
    assert (state(library, 3), look(library, 3, lambda it: it.one_package)) == ("active", True)
    assert "Election" in text_of(curator.get("/targets/1/groups"), "#holders")
    assert "in no group" in text_of(curator.press("/groups/3/members/remove", selected=good, member=good))
    assert text_of(submit(curator, "/groups/new?parent=3", name="Parties"), "h1") == "Election > Parties"
    assert text_of(submit(curator, "/groups/3/edit", ends_on="soon"), "#ends_on-error")
    assert curator.get("/groups/1").status_code == 404


def test_recording_a_permission_from_a_target_comes_back_with_its_seeds_linked(library, curator):
    target(library, "example.net", "example.com/news")
    link = LexborHTMLParser(curator.get("/targets/1").text).css_first("a[href^='/authorisations/new']")
    path = link.attributes["href"]

    page = submit(curator, path, agent_name="The publisher")

    assert "/targets/1" in page.url, text_of(page)
    assert links(library, 1) == [[1], [1]]
