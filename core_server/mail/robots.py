"""The robot that sends what is in the outbox."""

import time
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import parseaddr

from sqlalchemy import select
from sqlalchemy.orm import undefer

from core_server.columns import now
from core_server.database import Database, fetch
from core_server.mail.models import SENDING, Mail
from core_server.mail.smtp import UNANSWERED, Refusal, hand_over
from core_server.settings import CoreSettings
from core_server.workflow.models import StepStatus
from core_server.workflow.robots import MAX_MESSAGE, Assignment, Completed, Robot
from core_server.workflow.steps import settle
from harvestry_common.errors import HarvestryError, Unavailable

NO_SERVER = "No mail server is set. The operator must fill in [mail] in the core's settings, and restart it."


@dataclass
class Sending:
    database: Database
    settings: CoreSettings
    respite_seconds: float = 15
    """How long a server that cannot be used is left alone, however many messages wait for it."""
    _outage: str = ""
    _outage_until: float = 0

    def robots(self) -> dict[str, Robot]:
        return {SENDING: self.send}

    def send(self, assignment: Assignment) -> Completed:
        server = self.settings.mail
        if server is None:
            raise Unavailable(NO_SERVER)
        if time.monotonic() < self._outage_until:
            raise Unavailable(self._outage)
        with self.database.reading() as session:
            query = select(Mail).where(Mail.uuid == assignment.subject).options(undefer(Mail.message))
            mail = session.scalars(query).one()
        if not (recipients := mail.outstanding):
            return Completed("The mail server took it.")
        sender, message = parseaddr(server.sender)[1], _origin(mail, server.sender) + mail.message
        try:
            refused = hand_over(server, self.settings.tls_authority, sender, recipients, message)
        except Unavailable as error:
            self._outage, self._outage_until = str(error), time.monotonic() + self.respite_seconds
            raise
        return self._record(mail.id, [each for each in recipients if each not in refused], refused)

    def _record(self, mail_id: int, taken: list[str], refused: dict[str, Refusal]) -> Completed:
        is_final = bool(refused) and all(each.is_final for each in refused.values())
        with self.database.writing() as session:
            mail = fetch(session, Mail, mail_id, lock=True)
            if taken:
                mail.accepted = "\n".join([*mail.accepted.splitlines(), *taken])
                mail.sent_at = mail.sent_at or now()
            account = _account(mail, refused)
            if is_final:
                # Asking again would get the same answer, so it fails now and not at the third attempt.
                settle(session, mail.uuid, SENDING, StepStatus.EXCEPTION, account[:MAX_MESSAGE])
        if refused:
            raise HarvestryError(account) if is_final else Unavailable(account)
        return Completed("The mail server took it.")


def _origin(mail: Mail, own_sender: str) -> bytes:
    """The headers that depend on the settings, which may not have existed when the message was written."""
    address = parseaddr(own_sender)[1]
    headers = EmailMessage(SMTP)
    headers["From"] = mail.sender or own_sender
    if mail.sender not in ("", address):
        headers["Sender"] = own_sender
    # The same at every try, so that a copy sent again after a crash can be recognised.
    headers["Message-ID"] = f"<{mail.uuid.hex}@{address.rpartition('@')[2]}>"
    return b"".join(SMTP.fold_binary(name, value) for name, value in headers.items())


def _account(mail: Mail, refused: dict[str, Refusal]) -> str:
    sentences = [
        "The mail server was given the whole message but did not confirm it, so it may have been "
        f"delivered. Ask {', '.join(refused)} before it is retried."
        if refusal == UNANSWERED
        else f"The mail server {'refused it' if refusal.is_final else 'cannot take it yet'} for "
        f"{', '.join(address for address, its in refused.items() if its == refusal)} ({refusal})."
        for refusal in dict.fromkeys(refused.values())
    ]
    if mail.accepted:
        sentences.append(f"It went to {', '.join(mail.accepted.splitlines())}.")
    return " ".join(sentences)
