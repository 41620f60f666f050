from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import BLOB, Base, now

SENDING = "send_mail"
"""The name of a message's one step."""


class Mail(Base):
    __tablename__ = "mails"

    id: Mapped[int] = mapped_column(primary_key=True)
    uuid: Mapped[UUID] = mapped_column(unique=True, default=uuid4)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), index=True)
    sender: Mapped[str] = mapped_column(default="")
    """If empty, the address in the core's settings."""
    recipients: Mapped[str]
    """For the envelope, one to a line. Blind copies are here alone."""
    subject: Mapped[str]
    message: Mapped[bytes] = mapped_column(BLOB, deferred=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    writer_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    """Who is told if it fails or is cancelled."""
    writer_path: Mapped[str] = mapped_column(String(200), default="")
    """The page that it came from, since its writer may not see the outbox."""
    sent_at: Mapped[datetime | None] = mapped_column(index=True)
    """When the mail server first took it, for any recipient."""
    accepted: Mapped[str] = mapped_column(default="")
    """The recipients for whom the server has taken it, one to a line. They are not sent it again."""
    handed_under: Mapped[UUID | None]
    """The lease under which the server was about to get it, until the answer is recorded."""
    delay_reported: Mapped[bool] = mapped_column(default=False)
    failure_reported: Mapped[bool] = mapped_column(default=False)
    cancellation_to_report: Mapped[bool] = mapped_column(default=False, index=True)

    @property
    def outstanding(self) -> list[str]:
        accepted = self.accepted.splitlines()
        return [each for each in self.recipients.splitlines() if each not in accepted]
