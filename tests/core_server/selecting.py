"""Short ways to make targets, permissions and the people who select."""

from sqlalchemy import func, select

from core_server.authorisations.models import Permission
from core_server.authorisations.services import Consent, record_permission
from core_server.authority import Privilege, Scope
from core_server.database import fetch
from core_server.intray.models import Notification
from core_server.selection.groups import add_members, create_group
from core_server.selection.lifecycle import TargetAction, move_target
from core_server.selection.targets import create_target
from core_server.targets.models import Target

NOMINATING = (
    Privilege.VIEW_RECORDS,
    Privilege.CREATE_TARGET,
    Privilege.MODIFY_TARGET,
    Privilege.SCHEDULE_TARGET,
    Privilege.ADD_TO_GROUP,
)


def nominator(library):
    return library.user("nominator", Scope.AGENCY, NOMINATING)


def outsider(library):
    return library.user("outsider", Scope.AGENCY, agency="Museum")


def permit(library, pattern="*.example.org", by=None, **columns):
    permission = library.do(
        record_permission, Consent(granted_by="The publisher", patterns=[pattern]), [], by=by
    )
    alter(library, Permission, permission.id, **columns)
    return permission.id


def alter(library, model, key, **columns):
    """As time, or another feature, would."""
    with library.database.writing() as session:
        row = fetch(session, model, key)
        for name, value in columns.items():
            setattr(row, name, value)


def target(library, *seeds, name="", then=(), by=None, **details):
    made = library.do(create_target, name=name, seeds=seeds or ["https://a.example.org/"], by=by, **details)
    for action in then:
        library.do(move_target, made.id, TargetAction(action), by=by)
    return made.id


def approved(library, *seeds, **details):
    return target(library, *seeds, then=["approve"], **details)


def group(library, name, *members, **details):
    made = library.do(create_group, name=name, **details)
    library.do(add_members, made.id, members)
    return made.id


def look(library, target_id, at):
    with library.database.reading() as session:
        return at(fetch(session, Target, target_id))


def state(library, target_id):
    return look(library, target_id, lambda it: it.state)


def links(library, target_id):
    return look(library, target_id, lambda it: [[each.id for each in seed.permissions] for seed in it.seeds])


def count(library, model, *conditions):
    with library.database.reading() as session:
        return session.scalar(select(func.count()).select_from(model).where(*conditions))


def column(library, wanted, *conditions):
    """In no order."""
    return library.all(select(wanted).where(*conditions))


def told(library, actor):
    with library.database.reading() as session:
        theirs = select(Notification).where(Notification.user_id == actor.user_id).order_by(Notification.id)
        return [f"{each.title} {each.body}".strip() for each in session.scalars(theirs)]
