"""Who is acting, and what they may do. Every service function asks here."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Protocol

from sqlalchemy import ColumnElement, false, true

from harvestry_common.errors import Forbidden


class Privilege(StrEnum):
    VIEW_RECORDS = "view_records"
    CONFIRM_PERMISSION = "confirm_permission"
    CREATE_TARGET = "create_target"
    MANAGE_HARVESTS = "manage_harvests"
    ENDORSE_HARVEST = "endorse_harvest"
    UNENDORSE_HARVEST = "unendorse_harvest"
    ARCHIVE_HARVEST = "archive_harvest"
    MANAGE_AGENTS = "manage_agents"
    MANAGE_USERS = "manage_users"


class Scope(StrEnum):
    """From narrowest to widest. Across a user's roles, the widest wins."""

    OWNER = "owner"
    AGENCY = "agency"
    ALL = "all"


class Owned(Protocol):
    """A record of an agency. Those that also belong to a user have an `owner_id`."""

    @property
    def agency_id(self) -> int: ...


@dataclass(frozen=True)
class Actor:
    name: str
    scopes: Mapping[Privilege, Scope]
    user_id: int | None = None
    agency_id: int | None = None

    @classmethod
    def system(cls, name: str) -> "Actor":
        """The scheduler, a robot, an agent or the operator."""
        return cls(name, dict.fromkeys(Privilege, Scope.ALL))

    def may(self, privilege: Privilege, over: Owned | None = None) -> bool:
        scope = self.scopes.get(privilege)
        if scope is None or over is None or scope is Scope.ALL:
            return scope is not None
        if scope is Scope.AGENCY:
            return over.agency_id == self.agency_id
        return self.user_id is not None and getattr(over, "owner_id", None) == self.user_id

    def require(self, privilege: Privilege, over: Owned | None = None) -> None:
        if not self.may(privilege, over):
            reach = " over this record" if privilege in self.scopes else ""
            raise Forbidden(
                f"You do not have the privilege “{privilege.replace('_', ' ')}”{reach}. "
                "An administrator can give it to you."
            )

    def sees(self, model: Any) -> ColumnElement[bool]:
        """The rows of a list that `may(VIEW_RECORDS, row)` would allow."""
        self.require(Privilege.VIEW_RECORDS)
        scope = self.scopes[Privilege.VIEW_RECORDS]
        if scope is Scope.ALL:
            return true()
        if scope is Scope.OWNER and not hasattr(model, "owner_id"):
            return false()
        matches: ColumnElement[bool] = (
            model.agency_id == self.agency_id if scope is Scope.AGENCY else model.owner_id == self.user_id
        )
        return matches
