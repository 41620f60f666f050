"""Finding harvests, the queue, and acting on several at once."""

from datetime import timedelta

from sqlalchemy import update

from core_server.annotations.services import annotate
from core_server.authority import Scope
from core_server.columns import now
from core_server.harvests.models import Harvest
from core_server.recovery.holds import hold_unfinished
from core_server.system.models import Flag
from core_server.targets.models import Target
from tests.curator import Curator, text_of


def listed(curator, query=""):
    return text_of(curator.get(f"/harvests?{query}"), "tbody td > a").split()


def test_harvests_are_found_by_words_number_flag_owner_and_day(library, curator):
    colleague = library.user("colleague", Scope.AGENCY)
    library.queue("https://example.org/", name="Māori")
    library.queue("https://example.net/", name="Gazette", by=colleague)
    library.queue("https://example.com/", name="Later")
    next_month = now() + timedelta(days=30)
    with library.database.writing() as session:
        session.add(Flag(agency_id=1, name="Look again"))
        session.execute(update(Harvest).where(Harvest.id == 3).values(state="scheduled", due_at=next_month))
    curator.press("/harvests/1/mark", flag=1)

    assert listed(curator) == ["Gazette", "Māori"]
    assert listed(curator, "q=MAORI") == listed(curator, "flag=1") == listed(curator, "q=1") == ["Māori"]
    assert listed(curator, f"owner={colleague.user_id}") == listed(curator, "q=example.net") == ["Gazette"]
    assert listed(curator, "state=scheduled") == ["Later"]
    assert listed(curator, f"from={next_month - timedelta(days=2):%Y-%m-%d}") == ["Later"]
    assert listed(curator, "from=9999-12-31&to=never") == ["Gazette", "Māori"]


def test_a_bulk_action_does_what_it_can_and_names_the_rest(library, curator):
    ready = [library.harvested() for _ in range(2)]
    running, _ = library.running()

    response = curator.press("/harvests/bulk", action="endorse", selected=[*ready, running, 99])

    assert "Endorsed 2 harvests." in text_of(response)
    assert f"No. {running} Harvest {running} is running now" in text_of(response)
    assert [library.state(each) for each in ready] == ["endorsed", "endorsed"]


def test_what_a_restore_holds_is_released_in_bulk(library, curator):
    harvests = [library.queue(), library.harvested("https://example.net/")]
    library.do(lambda session, _: hold_unfinished(session, "yesterday"))
    assert "Release after a restore" in curator.get("/harvests?state=held").text

    assert "Released 2 harvests." in text_of(
        curator.press("/harvests/bulk", action="release", selected=harvests), "body"
    )

    assert "Release after a restore" not in curator.get("/harvests").text


def test_a_bulk_action_reaches_no_other_agencys_harvest(library):
    harvest = library.queue()
    library.user("outsider", Scope.AGENCY, agency="Museum")
    outsider = Curator(library.settings.url, "outsider")

    for action in ("delete", "launch", "priority:0", "flag:0", "endorse", "reject:1", "archive", "release"):
        refusal = text_of(outsider.press("/harvests/bulk", action=action, selected=harvest))
        assert "You do not have the privilege" in refusal
    assert library.history(harvest) == [("admin", "create")]


def test_the_queue_says_why_each_harvest_waits_and_can_be_reordered(library, curator):
    library.queue("https://example.org/", name="First")
    second = library.queue("https://example.net/", name="Second")

    response = curator.press("/harvests/bulk", action="priority:0", selected=second, **{"from": "queue"})

    assert text_of(response, "#queue td > a") == "Second First"
    assert text_of(response, "#queue").count("No agent has registered yet") == 2


def test_an_action_names_its_harvest_whatever_was_opened_since(library, curator):
    first, second = library.harvested(), library.harvested()
    form = curator.get(f"/harvests/{first}/replay")
    curator.get(f"/harvests/{second}/replay")

    assert f'action="/harvests/{first}/endorse"' in form.text
    curator.press(f"/harvests/{first}/endorse", result=1)

    assert [library.state(first), library.state(second)] == ["endorsed", "harvested"]


def test_review_uses_the_seeds_that_were_harvested(library, curator):
    library.harvested("https://example.org/then")
    with library.database.writing() as session:
        session.get(Target, 1).seeds[0].url = "https://example.org/now"

    assert "/https://example.org/then" in curator.get("/harvests/1/replay").text


def test_annotations_are_their_authors_to_change_and_a_targets_alerts_show_on_its_harvests(library, curator):
    library.queue()
    library.user("colleague", Scope.AGENCY)
    curator.press("/harvests/1/annotations/new", note="First thought")
    with library.database.writing() as session:
        annotate(session, library.admin, session.get(Target, 1), "Mind the shop.", alert=True)

    assert Curator(curator.url, "colleague").post("/harvests/1/annotations/1", note="Mine").status_code == 403
    curator.press("/harvests/1/annotations/1", note="Second thought", revision=1)
    stale = curator.post("/harvests/1/annotations/1", note="From another tab", revision=1)

    assert "admin changed this while you were editing" in text_of(stale)
    assert text_of(stale, "textarea") == "From another tab"
    assert "Note: First thought → Second thought" in curator.history(1)
    assert "Mind the shop." in text_of(curator.get("/harvests/1"))
