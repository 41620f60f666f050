"""A mail server on loopback, which can be stopped and told what to refuse."""

from email import message_from_bytes
from email.policy import default

from aiosmtpd.controller import Controller
from sqlalchemy import update

from core_server.columns import now
from core_server.mail.robots import Sending
from core_server.settings import MailSettings
from core_server.workflow.models import Step
from core_server.workflow.robots import work_once
from tests.ports import free_ports

SENDER = "Harvestry <harvestry@library.example>"


class MailServer:
    def __init__(self, **options):
        self.port, self.options = free_ports(), options
        self.envelopes, self.offered = [], []
        self.refusals = {}
        """The answer to a recipient, or to DATA."""
        self._controller = None

    def start(self):
        self._controller = Controller(
            self, "127.0.0.1", self.port, server_hostname="mail.example", ready_timeout=60, **self.options
        )
        self._controller.start()
        return self

    def stop(self, *_):
        if self._controller:
            self._controller.stop()
        self._controller = None

    __enter__, __exit__ = start, stop

    def settings(self, **changes):
        usual = {"host": "127.0.0.1", "port": self.port, "security": "none", "sender": SENDER}
        return MailSettings(**usual | changes)

    @property
    def messages(self):
        return [message_from_bytes(each.content, policy=default) for each in self.envelopes]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.offered.append(message_from_bytes(envelope.content, policy=default))
        if "DATA" not in self.refusals:
            self.envelopes.append(envelope)
        return self.refusals.get("DATA", "250 OK")


def post_all(library, mail_settings, **settings):
    """Give each waiting message one turn, without waiting for its back-off."""
    robots = Sending(
        library.database, library.settings.model_copy(update={"mail": mail_settings, **settings})
    )
    with library.database.writing() as session:
        turns = session.execute(
            update(Step).where(Step.name == "send_mail").values(not_before=now())
        ).rowcount
    for _ in range(turns):
        work_once(library.database, robots.robots())
