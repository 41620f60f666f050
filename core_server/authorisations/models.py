from datetime import date, datetime
from enum import StrEnum
from uuid import UUID, uuid4

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from core_server.accounts.models import Agency
from core_server.authorisations.patterns import Pattern
from core_server.columns import Base, Revised, now


class AccessStatus(StrEnum):
    OPEN = "open"
    ON_SITE = "on_site"
    RESTRICTED = "restricted"

    @property
    def label(self) -> str:
        return _ACCESS_LABELS[self]


_ACCESS_LABELS = {
    AccessStatus.OPEN: "Open (unrestricted) access",
    AccessStatus.ON_SITE: "Restricted by location",
    AccessStatus.RESTRICTED: "Restricted by person",
}


class PermissionStatus(StrEnum):
    PENDING = "pending"
    REQUESTED = "requested"
    APPROVED = "approved"
    REJECTED = "rejected"
    REVOKED = "revoked"


class AuthorisingAgent(Revised, Base):
    """Whoever may say yes: a publisher, an owner, or the law."""

    __tablename__ = "authorising_agents"

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"))
    name: Mapped[str] = mapped_column(String(200), index=True)


class Authorisation(Revised, Base):
    __tablename__ = "authorisations"

    id: Mapped[int] = mapped_column(primary_key=True)
    agency_id: Mapped[int] = mapped_column(ForeignKey("agencies.id"), index=True)
    title: Mapped[str] = mapped_column(String(200))
    active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[datetime] = mapped_column(default=now)

    agency: Mapped[Agency] = relationship()
    permissions: Mapped[list["Permission"]] = relationship(
        back_populates="authorisation", order_by="Permission.id"
    )


class UrlPattern(Base):
    __tablename__ = "url_patterns"

    id: Mapped[int] = mapped_column(primary_key=True)
    permission_id: Mapped[int] = mapped_column(ForeignKey("permissions.id"), index=True)
    pattern: Mapped[str]
    host: Mapped[str] = mapped_column(String(255), index=True)


class Exclusion(Base):
    """A part of the site that the owner does not want collected."""

    __tablename__ = "exclusions"

    id: Mapped[int] = mapped_column(primary_key=True)
    permission_id: Mapped[int] = mapped_column(ForeignKey("permissions.id"), index=True)
    pattern: Mapped[str]
    reason: Mapped[str] = mapped_column(default="")


class Permission(Revised, Base):
    __tablename__ = "permissions"

    id: Mapped[int] = mapped_column(primary_key=True)
    authorisation_id: Mapped[int] = mapped_column(ForeignKey("authorisations.id"), index=True)
    authorising_agent_id: Mapped[int] = mapped_column(ForeignKey("authorising_agents.id"))
    uuid: Mapped[UUID] = mapped_column(unique=True, default=uuid4)
    status: Mapped[PermissionStatus] = mapped_column(default=PermissionStatus.APPROVED)
    quick_pick: Mapped[str] = mapped_column(String(32), default="")
    """If it has this short name, it is offered wherever a seed is linked."""
    starts_on: Mapped[date]
    ends_on: Mapped[date | None]
    """The last day that it holds."""
    access_status: Mapped[AccessStatus]
    evidence: Mapped[str]

    authorisation: Mapped[Authorisation] = relationship(back_populates="permissions")
    authorising_agent: Mapped[AuthorisingAgent] = relationship()
    patterns: Mapped[list[UrlPattern]] = relationship(order_by=UrlPattern.id, lazy="selectin")
    exclusions: Mapped[list[Exclusion]] = relationship(order_by=Exclusion.id, cascade="all, delete-orphan")

    @property
    def agency_id(self) -> int:
        return self.authorisation.agency_id

    @property
    def in_force(self) -> bool:
        return self.status is PermissionStatus.APPROVED and self.authorisation.active and self.covers_today

    @property
    def covers_today(self) -> bool:
        return self.starts_on <= self.authorisation.agency.today <= (self.ends_on or date.max)

    def covers(self, url: str) -> bool:
        return any(Pattern.parse(each.pattern).covers(url) for each in self.patterns)

    def __str__(self) -> str:
        return self.quick_pick or f"{self.authorisation.title}, from {self.authorising_agent.name}"
