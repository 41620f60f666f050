"""Damage that needs a person: a task and a mail, once, and the task goes when the damage does."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.accounts.services import users_who_may_everywhere
from core_server.authority import Privilege
from core_server.columns import now
from core_server.fixity.models import RESCUE, UNVERIFIED, Casualty, Damage, DamageState
from core_server.harvests.models import Result
from core_server.intray.telling import finish_task, notify, raise_task
from core_server.mail.outbox import send_mail
from harvestry_common.errors import Invalid

PATIENCE = timedelta(days=1)
"""With a copy that could be mended, if its place would take it."""
MAIL_GAP = timedelta(hours=1)
MOST_NAMED = 10


def history_path(result: Result) -> str:
    return f"/harvests/{result.harvest_id}/preservation?result={result.number}"


def _called(result: Result) -> str:
    return f"result {result.number} of harvest {result.harvest_id}, {result.harvest.target.name}"


def keep_alert(session: Session, casualty: Casualty, damage: Sequence[Damage], core_url: str) -> None:
    """`damage` is all that the result has now."""
    grave = [
        each
        for each in damage
        if each.state in UNVERIFIED
        or (each.state is DamageState.WAITING and each.found_at < now() - PATIENCE)
    ]
    if grave and not casualty.alerted_at:
        _alert(session, casualty, grave, core_url)
    elif casualty.alerted_at and all(each.state is DamageState.ACCEPTED for each in damage):
        casualty.alerted_at = None
        finish_task(session, casualty, RESCUE, "Nothing is left to mend.")
        title = f"The alert about {_called(casualty.result)}, is over"
        body = "Its loss was accepted." if damage else "No damaged copy of it is left."
        managers = users_who_may_everywhere(session, Privilege.MANAGE_PRESERVATION)
        notify(
            session, [*managers, casualty.result.harvest.owner], title, body, history_path(casualty.result)
        )


def _alert(session: Session, casualty: Casualty, grave: Sequence[Damage], core_url: str) -> None:
    result, path = casualty.result, history_path(casualty.result)
    lately = select(Casualty.id).where(Casualty.alerted_at > now() - MAIL_GAP).limit(1)
    is_first = session.scalar(lately) is None
    casualty.alerted_at = now()
    title = f"Damage that cannot be mended: {_called(result)}"
    privilege, harvest = Privilege.MANAGE_PRESERVATION, result.harvest
    raise_task(session, casualty, RESCUE, over=harvest, privilege=privilege, title=title, path=path)
    lines = [f"{each}. {each.message}" for each in grave[:MOST_NAMED]]
    if len(grave) > MOST_NAMED:
        lines.append(f"And {len(grave) - MOST_NAMED:,} more.")
    managers = users_who_may_everywhere(session, privilege)
    notify(session, {harvest.owner} - set(managers), title, "\n".join(lines), path)
    if not is_first:
        # A lost disk must not bury the outbox.
        return
    advice = (
        f"Its history says what to do: {core_url}{path}\n\nOther damage that is found within the hour is "
        f"not mailed separately. All of it is listed at {core_url}/preservation"
    )
    for user in managers:
        # Even those who have turned mail off, as someone must know. The others get the task by mail.
        if user.email and not (user.tasks_by_email and user.agency_id == harvest.agency_id):
            with suppress(Invalid):
                body = "\n\n".join([*lines, advice])
                send_mail(session, harvest.agency_id, [user.email], f"Harvestry: {title}", body)
