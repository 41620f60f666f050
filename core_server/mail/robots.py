"""The robot that sends what is in the outbox."""

import time
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import parseaddr
from functools import partial

from sqlalchemy import select, update
from sqlalchemy.orm import Session, undefer

from core_server.columns import now
from core_server.database import Database, fetch
from core_server.mail.models import SENDING, Mail
from core_server.mail.smtp import UNANSWERED, Refusal, hand_over
from core_server.settings import CoreSettings
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.robots import MAX_MESSAGE, Assignment, Completed, Robot
from core_server.workflow.steps import settle, steps_of
from harvestry_common.errors import HarvestryError, Unavailable

NO_SERVER = "No mail server is set. The operator must fill in [mail] in the core's settings, and restart it."
TAKEN = "The mail server took it."
RECORDING_SECONDS = 600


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
            return Completed(TAKEN)
        if mail.handed_under:
            # A core died, or lost its database, while the server was taking it.
            return self._conclude(mail, [], dict.fromkeys(recipients, UNANSWERED))
        sender, message = parseaddr(server.sender)[1], _origin(mail, server.sender) + mail.message
        announce = partial(self._announce, mail.id, assignment)
        try:
            refused = hand_over(server, self.settings.tls_authority, sender, recipients, message, announce)
        except Unavailable as error:
            self._outage, self._outage_until = str(error), time.monotonic() + self.respite_seconds
            unsent = update(Mail).filter_by(id=mail.id, handed_under=assignment.lease_token)
            self.database.insist(lambda it: it.execute(unsent.values(handed_under=None)), RECORDING_SECONDS)
            raise
        return self._conclude(mail, [each for each in recipients if each not in refused], refused)

    def _announce(self, mail_id: int, assignment: Assignment) -> None:
        """From here on, no core sends it again unless it is known not to have gone."""
        with self.database.writing() as session:
            mail = fetch(session, Mail, mail_id, lock=True)
            if fetch(session, Step, assignment.step_id, lock=True).lease_token != assignment.lease_token:
                raise Unavailable("The last try took too long, and was given up.")
            mail.handed_under = assignment.lease_token

    def _conclude(self, mail: Mail, taken: list[str], refused: dict[str, Refusal]) -> Completed:
        account = self.database.insist(partial(_record, mail.id, taken, refused), RECORDING_SECONDS)
        if account:
            raise HarvestryError(account) if _is_final(refused) else Unavailable(account)
        return Completed(TAKEN)


def _is_final(refused: dict[str, Refusal]) -> bool:
    return all(each.is_final for each in refused.values())


def _record(mail_id: int, taken: list[str], refused: dict[str, Refusal], session: Session) -> str:
    """Returns the trouble, if it has not gone to everyone."""
    mail = fetch(session, Mail, mail_id, lock=True)
    mail.handed_under = None
    if taken:
        mail.accepted = "\n".join(dict.fromkeys([*mail.accepted.splitlines(), *taken]))
        mail.sent_at = mail.sent_at or now()
    if not mail.outstanding:
        for step in steps_of(session, [mail.uuid], SENDING):
            # Another core gave up waiting for this answer.
            if step.status is StepStatus.EXCEPTION:
                step.status, step.message = StepStatus.COMPLETED, TAKEN
        return ""
    account = _account(mail, refused)
    if _is_final(refused):
        # Asking again would get the same answer, so it fails now and not at the third attempt.
        settle(session, mail.uuid, SENDING, StepStatus.EXCEPTION, account[:MAX_MESSAGE])
    return account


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
