from datetime import datetime
from enum import StrEnum
from uuid import UUID

from sqlalchemy import ForeignKey, String, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship, synonym

from core_server.accounts.models import Agency
from core_server.authorisations.models import Permission
from core_server.columns import LONG_TEXT, Base, Revised, now


class Channel(StrEnum):
    EMAIL = "email"
    FAX = "fax"
    PRINT = "print"


class TemplateKind(StrEnum):
    ANY = "any"
    EMAIL = "email"
    PRINT = "print"

    @property
    def label(self) -> str:
        return {"any": "Email, fax or print", "email": "Email only", "print": "Print or fax only"}[self]

    def suits(self, channel: Channel) -> bool:
        return self is TemplateKind.ANY or (self is TemplateKind.EMAIL) == (channel is Channel.EMAIL)


class LetterTemplate(Revised, Base):
    __tablename__ = "letter_templates"
    __table_args__ = (UniqueConstraint("agency_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    name: Mapped[str] = mapped_column(String(200))
    description: Mapped[str] = mapped_column(default="")
    kind: Mapped[TemplateKind] = mapped_column(default=TemplateKind.ANY)
    subject: Mapped[str] = mapped_column(String(200))
    body: Mapped[str] = mapped_column(LONG_TEXT)
    sender: Mapped[str] = mapped_column(String(254), default="")
    """If empty, the address in the core's settings."""
    reply_to: Mapped[str] = mapped_column(String(254), default="")
    """If empty, the address of the user who sends the letter."""
    cc: Mapped[str] = mapped_column(String(500), default="")
    bcc: Mapped[str] = mapped_column(String(500), default="")

    agency: Mapped[Agency] = relationship()
    wording: Mapped[str] = synonym("body")
    """The body, under a name that `editing` does not hold to the length of a note."""

    def __str__(self) -> str:
        return self.name


class Letter(Base):
    """The copy of a letter as it went. Later changes to its template or its recipient leave it alone."""

    __tablename__ = "letters"

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), index=True)
    permission_id: Mapped[int] = mapped_column(ForeignKey("permissions.id"), index=True)
    batch: Mapped[UUID] = mapped_column(index=True)
    """Shared by the letters that were made together."""
    channel: Mapped[Channel]
    template_name: Mapped[str] = mapped_column(String(200))
    addressee: Mapped[str] = mapped_column(String(200))
    contact: Mapped[str] = mapped_column(String(200), default="")
    destination: Mapped[str]
    """An email address, a fax number or a postal address."""
    copies_to: Mapped[str] = mapped_column(default="")
    subject: Mapped[str]
    body: Mapped[str] = mapped_column(LONG_TEXT)
    search_text: Mapped[str] = mapped_column(deferred=True)
    """Its addressee, destination and subject, folded."""
    mail_uuid: Mapped[UUID | None]
    """No foreign key: the copy outlives the message in the outbox."""
    written_by: Mapped[str] = mapped_column(String(255))
    written_at: Mapped[datetime] = mapped_column(default=now)

    agency: Mapped[Agency] = relationship()
    permission: Mapped[Permission] = relationship()
