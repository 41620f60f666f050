"""Who is acting, and what they may do. Every service function asks here."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from sqlalchemy import ColumnElement, false, true
from sqlalchemy.orm import Session

from core_server.database import fetch
from core_server.privileges import Privilege, Scope
from harvestry_common.errors import Forbidden

__all__ = ["Actor", "InAgency", "Owned", "Privilege", "Scope", "fetch_for"]


class Owned(Protocol):
    """A record of an agency. Those that also belong to a user have an `owner_id`."""

    @property
    def agency_id(self) -> int: ...


Record = TypeVar("Record", bound=Owned)


@dataclass(frozen=True)
class InAgency:
    """Stands for a record that does not exist yet."""

    agency_id: int
    owner_id: int | None = None


@dataclass(frozen=True)
class Actor:
    name: str
    scopes: Mapping[Privilege, Scope]
    user_id: int | None = None
    agency_id: int | None = None
    role_ids: frozenset[int] = frozenset()

    @classmethod
    def system(cls, name: str) -> "Actor":
        """The scheduler, a robot, an agent or the operator."""
        return cls(name, dict.fromkeys(Privilege, Scope.ALL))

    def may(self, privilege: Privilege, over: Owned | None = None) -> bool:
        """Without `over`, whether the privilege is held with any scope."""
        scope = self.scopes.get(privilege)
        if scope is None or over is None or scope is Scope.ALL:
            return scope is not None
        if scope is Scope.AGENCY:
            return over.agency_id == self.agency_id
        return self.user_id is not None and getattr(over, "owner_id", None) == self.user_id

    def require(self, privilege: Privilege, over: Owned | None = None) -> None:
        if not self.may(privilege, over):
            foreign = over is not None and over.agency_id != self.agency_id
            reach = " over another agency's records" if foreign else " over this record"
            raise _refusal(privilege, reach if privilege in self.scopes else "")

    def may_everywhere(self, privilege: Privilege) -> bool:
        """For what all agencies share, such as the agents and the parameters."""
        return self.scopes.get(privilege) is Scope.ALL

    def require_everywhere(self, privilege: Privilege) -> None:
        if not self.may_everywhere(privilege):
            raise _refusal(privilege, " over all agencies" if privilege in self.scopes else "")

    def sees(
        self, model: Any, privilege: Privilege = Privilege.VIEW_RECORDS, *, indexed: bool = True
    ) -> ColumnElement[bool]:
        """The rows of a list that `may(privilege, row)` would allow.

        Where the query has a narrower way in, `indexed=False` keeps SQLite from walking a whole agency.
        """
        self.require(privilege)
        scope = self.scopes[privilege]
        if scope is Scope.ALL:
            return true()
        if scope is Scope.OWNER and not hasattr(model, "owner_id"):
            return false()
        column, mine = (
            (model.agency_id, self.agency_id) if scope is Scope.AGENCY else (model.owner_id, self.user_id)
        )
        matches: ColumnElement[bool] = (column if indexed else column + 0) == mine
        return matches


def fetch_for(
    session: Session, actor: Actor, privilege: Privilege, model: type[Record], key: int, *, lock: bool = False
) -> Record:
    """Whoever lacks the privilege altogether does not learn whether the record exists."""
    actor.require(privilege)
    record = fetch(session, model, key, lock=lock)
    actor.require(privilege, over=record)
    return record


def _refusal(privilege: Privilege, reach: str) -> Forbidden:
    return Forbidden(
        f"You do not have the privilege “{privilege.label}”{reach}. An administrator can give it to you."
    )
