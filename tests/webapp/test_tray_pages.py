"""The in tray and the outbox."""

from selectolax.lexbor import LexborHTMLParser

from core_server.accounts.services import user_of
from core_server.authority import Privilege, Scope
from core_server.intray.telling import notify
from core_server.paging import PAGE_SIZE
from tests.core_server.test_intray import raised
from tests.curator import Curator, text_of
from tests.mail_server import MailServer, post_all

AWKWARD = '=News "daily" <b>Māori</b>'


def test_a_task_is_claimed_and_the_second_claimant_is_told(library, curator):
    library.user("approver", Scope.AGENCY, [Privilege.APPROVE_TARGET])
    approver = Curator(library.settings.url, "approver")
    raised(library, AWKWARD)
    link = LexborHTMLParser(approver.get("/tray").text).css_first("#unclaimed td a")
    assert (link.text(), link.attributes["href"]) == (AWKWARD, "/targets/1")

    assert AWKWARD in text_of(approver.press("/tray/tasks/1/claim"), "#mine")
    late = curator.post("/tray/tasks/1/claim")

    assert late.status_code == 409
    assert "approver has already claimed" in text_of(late, "[role=alert]")
    assert "approver" in text_of(curator.get("/tray/others"), "tbody")
    assert "Delete" not in text_of(approver.get("/tray"))
    assert AWKWARD in text_of(approver.press("/tray/tasks/1/release"), "#unclaimed")
    assert "No tasks wait" in text_of(curator.press("/tray/tasks/1/delete"))


def test_tasks_are_paged(library, curator):
    raised(library, count=PAGE_SIZE)
    raised(library, "The last")

    following = LexborHTMLParser(curator.get("/tray").text).css_first("[rel=next]").attributes["href"]

    assert text_of(curator.get(following), "td > a") == "The last"


def test_notifications_are_opened_read_and_deleted(library, curator):
    with library.database.writing() as session:
        for _ in range(3):
            notify(session, [user_of(session, library.admin)], AWKWARD, AWKWARD, "/flags")
    library.user("other", Scope.ALL)
    assert Curator(library.settings.url, "other").post("/tray/notifications/1/delete").status_code == 403
    assert text_of(curator.get("/tray/notifications")).count(AWKWARD) == 6

    assert curator.press("/tray/notifications/1/read?open=1").url.endswith("/flags")
    assert "Notifications (1)" in text_of(curator.press("/tray/notifications/2/delete"), ".tabs")
    assert "New " not in text_of(curator.press("/tray/notifications/read?up_to=3"), "tbody .badge")
    assert "No notifications" in text_of(curator.press("/tray/notifications/delete?up_to=3"))


def test_a_test_message_shows_how_it_fares_and_is_retried(library, curator):
    assert "No mail server is set" in text_of(curator.get("/outbox"))
    assert "not an email address" in text_of(curator.post("/outbox/test", to="nobody"), ".error")
    assert "Waiting" in text_of(curator.press("/outbox/test", to="operator@example.org"), "#situation")

    with MailServer() as server:
        server.refusals["DATA"] = "554 <b>Not wanted</b>"
        post_all(library, server.settings())
        assert "554 <b>Not wanted</b>" in text_of(curator.get("/outbox?status=failed"), "tbody")
        assert "No messages match" in text_of(curator.get("/outbox?status=sent"))
        server.refusals.clear()
        curator.press("/outbox/retry")
        post_all(library, server.settings())

    assert "Sent" in text_of(curator.get("/outbox?q=OPERATOR"), "tbody")
    assert "to check that its mail arrives" in text_of(curator.get("/outbox/1"))
    assert curator.post("/outbox/1/cancel").status_code == 409
