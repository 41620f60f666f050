"""Managing an agency's flags."""

import re

from sqlalchemy import column, select, table, update
from sqlalchemy.orm import Session

from core_server.audit.editing import amend, create, delete
from core_server.authority import Actor, InAgency, Privilege, fetch_for
from core_server.paging import Page, page_of
from core_server.system.models import Flag
from core_server.system.records import audit_each, naming
from harvestry_common.errors import Invalid

# Harvests are a higher layer, so only their table is known here.
_HARVESTS = table("harvests", column("id"), column("flag_id"))


def list_flags(session: Session, actor: Actor, agency_id: int, page: int = 1) -> Page[Flag]:
    actor.require(Privilege.MANAGE_FLAGS, over=InAgency(agency_id))
    return page_of(session, select(Flag).where(Flag.agency_id == agency_id).order_by(Flag.name), page)


def get_flag(session: Session, actor: Actor, flag_id: int, *, lock: bool = False) -> Flag:
    return fetch_for(session, actor, Privilege.MANAGE_FLAGS, Flag, flag_id, lock=lock)


def _colour(typed: str) -> str:
    if match := re.fullmatch("#?([0-9a-f]{6})", typed.strip().lower()):
        return f"#{match[1]}"
    raise Invalid("Give the colour as six hexadecimal digits, such as #b9862f.", field="colour")


def create_flag(session: Session, actor: Actor, agency_id: int, *, name: str, colour: str) -> Flag:
    actor.require(Privilege.MANAGE_FLAGS, over=InAgency(agency_id))
    values = {"agency_id": agency_id, "name": name, "colour": _colour(colour)}
    with naming(session, Flag, agency_id, name):
        return create(session, actor, Flag, values, "Created the flag.", required=["name"])


def change_flag(
    session: Session, actor: Actor, flag_id: int, *, name: str, colour: str, revision: int | None = None
) -> None:
    flag = get_flag(session, actor, flag_id, lock=True)
    values = {"name": name, "colour": _colour(colour)}
    with naming(session, Flag, flag.agency_id, name, of=flag.id):
        amend(session, actor, flag, values, "Changed the flag.", revision=revision, required=["name"])


def delete_flag(session: Session, actor: Actor, flag_id: int) -> int:
    """It comes off the harvests that have it. Returns how many did."""
    flag = get_flag(session, actor, flag_id, lock=True)
    message, flagged = f"Deleted the flag “{flag.name}”.", _HARVESTS.c.flag_id == flag.id
    ids = session.scalars(select(_HARVESTS.c.id).where(flagged).with_for_update()).all()
    session.execute(update(_HARVESTS).where(flagged).values(flag_id=None))
    audit_each(session, actor, flag.agency_id, "harvests", ids, message, {"flag": [flag.name, None]})
    delete(session, actor, flag, message)
    return len(ids)
