import asyncio
import ssl
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from sqlalchemy import select, update

from core_server.authorisations.recording import create_authorisation
from core_server.authority import Privilege, Scope
from core_server.columns import now
from core_server.intray.mail_trouble import report_mail_trouble
from core_server.intray.models import Notification
from core_server.intray.purging import purge_messages
from core_server.intray.tray import list_notifications
from core_server.letters.finding import deliveries
from core_server.letters.models import Channel, Letter
from core_server.letters.writing import write_letters
from core_server.mail import robots, smtp
from core_server.mail.models import Mail
from core_server.mail.outbox import Enclosure, send_mail, standing_of
from core_server.mail.services import cancel_mail, list_mail, retry_mail
from core_server.workflow.models import Step
from core_server.workflow.robots import MAX_ATTEMPTS
from harvestry_common.errors import Conflict, Invalid
from tests.mail_server import SENDER, MailServer, post_all

OWNER, EDITOR = "owner@example.org", "editor@example.org"


@pytest.fixture
def server():
    with MailServer() as started:
        yield started


def write(library, to=(OWNER,), subject="Permission", body="May we?", **details):
    with library.database.writing() as session:
        return send_mail(session, library.admin.agency_id, to, subject, body, **details).id


def standing(library):
    with library.database.reading() as session:
        newest = list_mail(session, library.admin).rows[0]
        return standing_of(session, [newest])[newest.id]


def told(library, by=None, patience=timedelta(hours=1)):
    report_mail_trouble(library.database, patience)
    return [f"{each.title}: {each.body}" for each in library.do(list_notifications, by=by).rows]


def test_a_message_is_sent_once_with_blind_copies_in_the_envelope_alone(library, server):
    write(library, cc=[EDITOR], bcc=["file@example.org"], body="Tēnā koe\n.\nFrom us")

    post_all(library, server.settings())
    post_all(library, server.settings())

    (envelope,), (message,) = server.envelopes, server.messages
    assert envelope.mail_from == "harvestry@library.example"
    assert envelope.rcpt_tos == [OWNER, EDITOR, "file@example.org"]
    assert b"file@example.org" not in envelope.content
    assert (message["From"], message["To"], message["Cc"]) == (SENDER, OWNER, EDITOR)
    assert message.get_content().splitlines() == ["Tēnā koe", ".", "From us"]
    assert standing(library).has_gone


def test_a_letter_may_be_from_its_writer(library, server):
    write(library, sender="curator@library.example")

    post_all(library, server.settings(sender="Te Puna Mātauranga <harvestry@library.example>"))

    assert server.messages[0]["From"] == "curator@library.example"
    assert server.messages[0]["Sender"] == "Te Puna Mātauranga <harvestry@library.example>"


@pytest.mark.parametrize(
    "subject",
    [
        '=1+1 News "daily" <b>Māori</b> & more',
        "Two\r\nBcc: reader@example.org",
        "=?utf-8?q?one=0D=0ABcc:_reader@example.org?=",
        "Ngā kōrero " * 30,
        "plain words " * 30,
        "x" * 400,
    ],
)
def test_awkward_text_stays_text_in_headers(library, server, subject):
    write(library, subject=subject, enclosures=[Enclosure(subject[:60], "text/csv; charset=utf-8", b"a,b")])

    post_all(library, server.settings())

    (message,) = server.messages
    assert message["Subject"].strip() == " ".join(subject.split())
    assert server.envelopes[0].content.isascii()
    assert server.envelopes[0].rcpt_tos == [OWNER]
    assert all("Bcc" not in part and not part.defects for part in message.walk())
    assert [each.get_payload(decode=True) for each in message.iter_attachments()] == [b"a,b"]


@pytest.mark.parametrize("to", [[], ["nobody"], [f"{OWNER}\nBcc: {EDITOR}"], [f"{OWNER}, {EDITOR}"]])
def test_a_bad_address_is_refused_at_once(library, to):
    with pytest.raises(Invalid, match="email address"):
        write(library, to)


def test_an_outage_is_reported_once_and_loses_nothing(any_library, server):
    library = any_library
    write(library)
    post_all(library, None)
    assert "No mail server is set" in standing(library).reason

    server.stop()
    for _ in range(MAX_ATTEMPTS + 1):
        post_all(library, server.settings())
    assert standing(library).label == "Waiting"
    assert f"127.0.0.1:{server.port} does not answer" in standing(library).reason
    assert told(library) == []
    assert "does not answer" in told(library, patience=timedelta())[0]
    write(library, subject="Second")
    assert len(told(library, patience=timedelta())) == 1

    server.start()
    post_all(library, server.settings())
    assert sorted(each["Subject"] for each in server.messages) == ["Permission", "Second"]


def test_a_server_that_is_down_is_not_called_for_every_message(library, server, monkeypatch):
    calls = []
    monkeypatch.setattr(robots, "hand_over", lambda *given: calls.append(given) or smtp.hand_over(*given))
    server.stop()
    for _ in range(5):
        write(library)

    post_all(library, server.settings())

    assert len(calls) == 1
    assert "does not answer" in standing(library).reason


def test_a_temporary_refusal_waits_and_keeps_the_message_id(library, server):
    server.refusals["DATA"] = "451 Try again later"
    write(library)
    for _ in range(MAX_ATTEMPTS + 1):
        post_all(library, server.settings())
    assert standing(library).label == "Waiting"
    assert "451 Try again later" in standing(library).reason

    server.refusals.clear()
    post_all(library, server.settings())

    assert len(server.messages) == 1
    assert {each["Message-ID"] for each in server.offered} == {server.messages[0]["Message-ID"]}


def test_a_permanent_refusal_fails_tells_the_administrators_and_can_be_retried(any_library, server):
    library = any_library
    local = library.user("local", Scope.AGENCY, [Privilege.CONFIGURE_PARAMETERS])
    server.refusals[OWNER] = "550 No such user"
    mail = write(library)

    post_all(library, server.settings())

    assert standing(library).label == "Failed"
    assert told(library) == [
        f"1 email failed: “Permission”: The mail server refused it for {OWNER} (550 No such user)."
    ]
    assert len(told(library)) == 1
    assert told(library, by=local) == []

    server.refusals.clear()
    library.do(retry_mail, mail)
    post_all(library, server.settings())
    assert standing(library).has_gone
    with pytest.raises(Conflict):
        library.do(retry_mail, mail)


def test_of_partly_refused_recipients_each_gets_one_copy(library, server):
    server.refusals = {EDITOR: "450 Greylisted", "gone@example.org": "550 No such user"}
    mail = write(library, [OWNER, EDITOR, "gone@example.org"])

    post_all(library, server.settings())
    assert standing(library).label == "Waiting"
    del server.refusals[EDITOR]
    post_all(library, server.settings())
    assert standing(library).label == "Partly sent"
    assert f"gone@example.org (550 No such user). It went to {OWNER}, {EDITOR}." in told(library)[0]
    server.refusals.clear()
    library.do(retry_mail, mail)
    post_all(library, server.settings())

    assert [each.rcpt_tos for each in server.envelopes] == [[OWNER], [EDITOR], ["gone@example.org"]]


def test_a_server_that_closes_among_the_recipients_has_sent_to_none(library, server):
    server.refusals[EDITOR] = "421 Closing"
    write(library, [OWNER, EDITOR])

    post_all(library, server.settings())
    server.refusals.clear()
    post_all(library, server.settings())

    assert [each.rcpt_tos for each in server.envelopes] == [[OWNER, EDITOR]]


def test_a_cancelled_message_is_never_sent(library, server):
    library.do(cancel_mail, write(library))

    post_all(library, server.settings())

    assert (standing(library).label, server.envelopes) == ("Cancelled", [])


def test_a_slow_server_is_cut_off_within_the_lease(library, monkeypatch):
    class Slow(MailServer):
        async def handle_RCPT(self, *given):
            await asyncio.sleep(0.4)
            return await super().handle_RCPT(*given)

    monkeypatch.setattr(smtp, "TALKING_SECONDS", 1)
    write(library, [f"reader{number}@example.org" for number in range(50)])
    with Slow() as server:
        post_all(library, server.settings())

        assert server.offered == []
    assert "not finished after" in standing(library).reason


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_tls_is_verified_and_a_wrong_password_waits(library, tmp_path, security):
    authority, trusted = trustme.CA(), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(trusted)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    options = {"tls_context": context} if security == "starttls" else {"ssl_context": context}

    def judge(server, session, envelope, mechanism, given):
        return AuthResult(success=given.password == b"right", handled=False)

    write(library)
    with MailServer(authenticator=judge, auth_required=True, auth_require_tls=False, **options) as server:
        login = {"security": security, "username": "harvestry", "password": "right"}
        post_all(library, server.settings(**login))
        assert "certificate that is not trusted" in standing(library).reason
        post_all(library, server.settings(**login | {"password": "wrong"}), tls_authority=trusted)
        assert "refuses the login" in standing(library).reason
        post_all(library, server.settings(security=security), tls_authority=trusted)
        assert (standing(library).label, "530" in standing(library).reason) == ("Waiting", True)
        post_all(library, server.settings(**login), tls_authority=trusted)

    assert standing(library).has_gone


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_nothing_is_sent_in_clear_when_tls_is_asked_for(library, server, security):
    write(library)

    post_all(library, server.settings(security=security))

    assert server.envelopes == []
    assert "mail.security" in standing(library).reason


@pytest.mark.parametrize("mishap", ["is late", "hangs up", "garbles"])
def test_a_message_that_may_have_been_delivered_is_sent_again_only_by_hand(library, monkeypatch, mishap):
    class Unsure(MailServer):
        async def handle_DATA(self, server, session, envelope):
            await super().handle_DATA(server, session, envelope)
            if mishap == "is late":
                timers[-1].function()
                await asyncio.Event().wait()
            elif mishap == "hangs up":
                server.transport.abort()
            return "Pardon?" if mishap == "garbles" else "250 OK"

    def timer(*given):
        timers.append(threading.Timer(*given))
        return timers[-1]

    # The core's time runs out when the server has the message, however long it took to get there.
    timers = []
    monkeypatch.setattr(smtp, "threading", SimpleNamespace(Timer=timer))
    number = write(library)
    with Unsure() as server:
        post_all(library, server.settings())
        post_all(library, server.settings())

        assert len(server.messages) == 1
    assert standing(library).status == "failed"
    assert "may have been delivered" in told(library)[0]
    library.do(retry_mail, number)
    with MailServer() as server:
        post_all(library, server.settings())
    assert standing(library).has_gone


def write_letter(library, by):
    values = {"patterns": ["example.org"], "agent_name": "Owner", "agent_email": OWNER}
    permission = library.do(create_authorisation, by.agency_id, values, by=by)
    library.do(write_letters, [permission.id], 1, Channel.EMAIL, by=by)


def test_the_writer_of_a_letter_is_told_once_that_it_failed_and_once_that_it_was_cancelled(
    any_library, server
):
    library, writer = any_library, any_library.user("writer", Scope.AGENCY)
    write_letter(library, writer)
    server.refusals[OWNER] = "550 No such user"
    post_all(library, server.settings())

    [failure] = told(library, writer)
    library.do(cancel_mail, 1)

    assert failure.startswith("Failed: 1 email of yours")
    assert "550 No such user" in failure
    assert "Cancelled by admin" in told(library, writer)[0]
    assert len(told(library, writer)) == 2


def test_old_sent_mail_and_read_notifications_are_purged_and_the_letter_stays(any_library, server):
    library, long_ago = any_library, now() - timedelta(91)
    write_letter(library, library.admin)
    write(library, [OWNER, EDITOR], subject="Partly sent")
    server.refusals[EDITOR] = "550 No such user"
    post_all(library, server.settings())
    with library.database.writing() as session:
        session.execute(update(Mail).values(sent_at=long_ago))
        session.execute(update(Step).values(finished_at=long_ago))
        for title, read in {"Old": long_ago, "Just read": now(), "Unread": None}.items():
            session.add(Notification(user_id=1, title=title, made_at=long_ago, read_at=read))
    write(library, subject="Just sent")
    post_all(library, server.settings())

    assert not purge_messages(library.database)

    with library.database.reading() as session:
        assert set(session.scalars(select(Mail.subject))) == {"Partly sent", "Just sent"}
        assert set(session.scalars(select(Step.subject_id))) == set(session.scalars(select(Mail.uuid)))
        assert set(session.scalars(select(Notification.title))) == {"Just read", "Unread"}
        assert deliveries(session, session.scalars(select(Letter)).all())[1].has_gone
