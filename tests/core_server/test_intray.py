from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace
from uuid import uuid4

import pytest

from core_server.accounts.services import user_of
from core_server.authority import InAgency, Privilege, Scope
from core_server.intray import tray
from core_server.intray.digests import GATHERING, mail_news
from core_server.intray.duties import duties as tray_duties
from core_server.intray.models import Task
from core_server.intray.telling import finish_task, notify, raise_task
from core_server.intray.tray import Pile
from core_server.mail.duties import duties as mail_duties
from core_server.mail.services import list_mail
from core_server.workflow.models import StepStatus
from core_server.workflow.steps import steps_of
from harvestry_common.errors import Conflict, Forbidden, NotFound
from tests.mail_server import MailServer, post_all

APPROVE = [Privilege.APPROVE_TARGET]
URL = "https://curator.example/harvestry"


def raised(library, title="Approve", *, count=1, owner=None, claimant=None):
    with library.database.writing() as session:
        for _ in range(count):
            subject = SimpleNamespace(__tablename__="targets", id=uuid4())
            raise_task(
                session,
                subject,
                "approve",
                over=InAgency(library.admin.agency_id, owner and owner.user_id),
                privilege=Privilege.APPROVE_TARGET,
                title=title,
                path="/targets/1",
                claimant=claimant and user_of(session, claimant),
            )
    return subject


def tell(library, actor, title="News", body=""):
    with library.database.writing() as session:
        notify(session, [user_of(session, actor)], title, body, "/harvests/1")


def titles(library, actor, pile=Pile.UNCLAIMED):
    return [each.title for each in library.do(tray.list_tasks, pile, by=actor).rows]


def wanting_mail(library, name, scope=Scope.AGENCY, privileges=APPROVE, agency=None, **preferences):
    actor = library.user(name, scope, privileges, agency)
    usual = {"email": f"{name}@library.example", "tasks_by_email": True, "notifications_by_email": True}
    with library.database.writing() as session:
        for preference, value in (usual | preferences).items():
            setattr(user_of(session, actor), preference, value)
    return actor


def mailed(library, gathering=timedelta()):
    mail_news(library.database, URL, gathering)
    return sorted((each.recipients.partition("@")[0], each.subject) for each in library.do(list_mail).rows)


def test_tasks_are_offered_by_privilege_and_scope(any_library):
    library = any_library
    owner, approver = (
        library.user("owner", Scope.OWNER, APPROVE),
        library.user("approver", Scope.AGENCY, APPROVE),
    )
    reader = library.user("reader", Scope.ALL, [Privilege.VIEW_RECORDS])
    stranger = library.user("stranger", Scope.AGENCY, agency="Museum")
    raised(library, "Theirs", owner=owner)
    raised(library, "Another's", owner=approver)

    assert titles(library, owner) == ["Theirs"]
    assert titles(library, approver) == ["Theirs", "Another's"]
    assert (
        titles(library, reader) == titles(library, stranger) == titles(library, stranger, Pile.OTHERS) == []
    )
    assert [library.do(tray.waiting_count, by=each) for each in (owner, approver, reader)] == [1, 2, 0]
    for refused in (owner, reader, stranger):
        with pytest.raises(Forbidden):
            library.do(tray.claim_task, 2, by=refused)


def test_of_claimants_at_once_one_wins_and_the_rest_are_told_who(any_library):
    library = any_library
    approvers = [library.user(f"approver{number}", Scope.AGENCY, APPROVE) for number in range(4)]
    raised(library)

    def claim(actor):
        try:
            library.do(tray.claim_task, 1, by=actor)
        except Conflict as refusal:
            return str(refusal)

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(claim, approvers))

    winner = approvers[answers.index(None)]
    assert sum(f"{winner.name} has already claimed" in (each or "") for each in answers) == 3
    assert titles(library, winner, Pile.MINE) == titles(library, library.admin, Pile.OTHERS) == ["Approve"]


def test_a_task_is_released_by_its_claimant_or_by_one_who_may_delete_it(library):
    first, second = (library.user(name, Scope.AGENCY, APPROVE) for name in ("first", "second"))
    raised(library, claimant=first)

    with pytest.raises(Forbidden):
        library.do(tray.release_task, 1, by=second)
    library.do(tray.release_task, 1, by=first)
    library.do(tray.claim_task, 1, by=second)
    library.do(tray.release_task, 1)

    assert titles(library, first) == ["Approve"]


def test_deleting_a_task_needs_the_privilege_and_does_not_do_the_work(library):
    keeper = library.user("keeper", Scope.AGENCY, [Privilege.DELETE_TASK])
    subject = raised(library)
    with pytest.raises(Forbidden):
        library.do(tray.delete_task, 1, by=library.user("approver", Scope.AGENCY, APPROVE))
    assert titles(library, keeper, Pile.OTHERS) == ["Approve"]

    library.do(tray.delete_task, 1, by=keeper)

    assert titles(library, library.admin) == []
    with library.database.reading() as session:
        assert steps_of(session, [subject.id])[0].status is StepStatus.WAITING


def test_a_task_is_gone_when_done_and_an_old_page_cannot_claim_its_successor(library):
    subject = raised(library)
    with library.database.writing() as session:
        finish_task(session, subject, "approve", "Approved.")
    raised(library, "Later")

    assert titles(library, library.admin) == ["Later"]
    with pytest.raises(NotFound, match="someone has done it"):
        library.do(tray.claim_task, 1)


def test_reading_or_deleting_all_spares_newer_notifications_and_those_of_others(any_library):
    library = any_library
    other = library.user("other", Scope.AGENCY)
    for actor in (other, library.admin, library.admin, library.admin):
        tell(library, actor)

    library.do(tray.mark_read, up_to=3)
    assert library.do(tray.waiting_count) == 1
    library.do(tray.delete_notifications, up_to=3)
    library.do(tray.delete_notifications, [1])

    assert [each.id for each in library.do(tray.list_notifications).rows] == [4]
    assert library.do(tray.waiting_count, by=other) == 1


def test_news_is_mailed_by_preference_and_once(any_library):
    library = any_library
    both = wanting_mail(library, "both")
    tasks = wanting_mail(library, "tasks", notifications_by_email=False)
    news = wanting_mail(library, "news", tasks_by_email=False)
    wanting_mail(library, "reader", privileges=[Privilege.VIEW_RECORDS])
    wanting_mail(library, "stranger", Scope.ALL, agency="Museum")
    wanting_mail(library, "unaddressed", email="")
    raised(library)
    for actor in (both, tasks, news):
        tell(library, actor)
    assert mailed(library, timedelta(hours=1)) == []

    with ThreadPoolExecutor(2) as cores:
        list(cores.map(mailed, [library] * 2))

    assert mailed(library) == [
        ("both", "Harvestry: 1 new task and 1 new notification"),
        ("news", "Harvestry: News"),
        ("tasks", "Harvestry: Approve"),
    ]


def test_a_bulk_action_makes_one_message_with_absolute_links(library):
    wanting_mail(library, "approver")
    raised(library, 'Approve "Māori" <news>', count=400)

    assert mailed(library) == [("approver", "Harvestry: 400 new tasks")]
    with MailServer() as server:
        post_all(library, server.settings())
    lines = server.messages[0].get_content().splitlines()
    assert lines[2:4] == ['Approve "Māori" <news>', f"{URL}/targets/1"]
    assert "And 370 more." in lines


def test_the_duties_carry_a_task_to_the_mail_server(library):
    wanting_mail(library, "approver")
    raised(library)
    with library.database.writing() as session:
        session.get(Task, 1).raised_at -= GATHERING

    with MailServer() as server:
        library.core.settings = library.settings.model_copy(update={"mail": server.settings()})
        for duty in (*tray_duties(library.core), *mail_duties(library.core)):
            duty.turn()

    assert f"{library.settings.url}/targets/1" in server.messages[0].get_content()


def test_a_delegated_task_is_mailed_to_its_claimant_alone(library):
    wanting_mail(library, "approver")
    raised(library, claimant=wanting_mail(library, "delegate"))

    assert mailed(library) == [("delegate", "Harvestry: Approve")]


def test_a_bad_address_holds_back_nobody_else(library):
    unreachable = wanting_mail(library, "unreachable", email="no address")
    wanting_mail(library, "approver")
    raised(library)

    assert mailed(library) == [("approver", "Harvestry: Approve")]
    assert "not an email address" in library.do(tray.list_notifications, by=unreachable).rows[0].body
