"""Moving Scheduled harvests into the queue when their time comes."""

from sqlalchemy import ColumnElement, Exists, bindparam, func, or_, select
from sqlalchemy.orm import Session, aliased

from core_server.audit.services import audit
from core_server.authority import Actor
from core_server.columns import now
from core_server.database import Database, fetch
from core_server.harvests.lifecycle import ON_AN_AGENT, Action, State
from core_server.harvests.models import Harvest
from core_server.harvests.news import tell_owner
from core_server.harvests.transitions import take
from core_server.planning.pacing import short_transaction
from core_server.schedules.models import Schedule, WhenBusy
from core_server.setbacks import Setbacks
from core_server.targets.models import Target

SCHEDULER = Actor.system("Scheduler")
DUE_PER_TURN = 200
SKIPPED_AT_ONCE = 100

_BUSY = (State.QUEUED, *ON_AN_AGENT)
_WAITING = "It is waiting for the previous harvest"
_AFTER_A_HELD_ONE = "It stands for an earlier firing, which was held."
_SETBACKS = Setbacks("planning", "A harvest of the target {} could not be queued")
_ANY_DUE = (
    select(Harvest.id)
    .where(Harvest.state == State.SCHEDULED, Harvest.due_at <= bindparam("now"))
    .order_by(Harvest.due_at)
    .limit(1)
)


def release(database: Database) -> bool:
    """Returns whether it did anything."""
    if not database.glance(_ANY_DUE, now=now()):
        return False
    still_waiting = Harvest.explanation.startswith(_WAITING) & (Schedule.when_busy == WhenBusy.WAIT)
    due = (
        select(Harvest.target_id, Harvest.schedule_id)
        .outerjoin(Schedule, Schedule.id == Harvest.schedule_id)
        .where(
            *_is_due(),
            Schedule.replan_from.is_(None),
            _SETBACKS.spares(database, Harvest.target_id, func.coalesce(Harvest.schedule_id, 0)),
        )
        .where(or_(Schedule.id.is_(None), ~still_waiting, ~target_is_busy()))
    )
    with database.reading() as session:
        series = session.execute(due.order_by(Harvest.due_at).limit(DUE_PER_TURN)).all()
    if not series:
        return False
    done = False
    with short_transaction(database) as (session, has_time):
        for target_id, schedule_id in dict.fromkeys(series):
            with _SETBACKS.minding(database, target_id, schedule_id or 0):
                if try_to_lock(session, target_id):
                    done |= _release(session, target_id, schedule_id)
                    session.flush()
            if not has_time():
                break
    return done


def target_is_busy() -> Exists:
    """A condition on Harvest."""
    other = aliased(Harvest)
    return select(other.id).where(*_occupying(other, Harvest)).exists()


def try_to_lock(session: Session, target_id: int) -> Target | None:
    """Whoever queues a target's harvests holds this lock, so that two cores cannot queue one each."""
    return session.scalar(select(Target).where(Target.id == target_id).with_for_update(skip_locked=True))


def _is_due() -> tuple[ColumnElement[bool], ...]:
    return Harvest.state == State.SCHEDULED, Harvest.due_at <= now()


def _occupying(other: type[Harvest], of: Harvest | type[Harvest]) -> tuple[ColumnElement[bool], ...]:
    """Naming the agency lets an index go straight to the busy ones among a target's many harvests."""
    same_target = other.target_id == of.target_id, other.agency_id == of.agency_id
    # A hold may last for ever, and nothing is fetched meanwhile.
    will_end = other.not_held() | (other.state == State.STOPPING)
    return *same_target, other.state.in_(_BUSY), ~other.is_test, will_end


def _release(session: Session, target_id: int, schedule_id: int | None) -> bool:
    series = select(Harvest).where(Harvest.target_id == target_id, Harvest.schedule_id == schedule_id)
    due = session.scalars(
        series.where(*_is_due())
        .order_by(Harvest.due_at, Harvest.id)
        .limit(SKIPPED_AT_ONCE + 1)
        .with_for_update()
    ).all()
    if schedule_id is None:
        for harvest in due:
            take(session, SCHEDULER, harvest, Action.QUEUE, "Queued the harvest, as its time had come.")
    if schedule_id is None or not due:
        return bool(due)

    *overtaken, latest = due
    for harvest in overtaken:
        cause = (
            "it was still waiting for the previous harvest"
            if harvest.explanation.startswith(_WAITING)
            else "the scheduler was not running at its time"
        )
        skip(session, harvest, f"{cause}, and a later firing has come due, which stands for it")
    if len(overtaken) < SKIPPED_AT_ONCE:
        _queue_unless_busy(session, latest, fetch(session, Schedule, schedule_id), len(overtaken))
    return True


def _queue_unless_busy(session: Session, harvest: Harvest, schedule: Schedule, overtaken: int) -> None:
    previous = session.scalar(select(Harvest).where(*_occupying(Harvest, harvest)).limit(1))
    if previous is None:
        harvest.explanation = _AFTER_A_HELD_ONE if _skip_held(session, harvest) else ""
        also = " It also stands for the earlier firings that were skipped." if overtaken else ""
        take(session, SCHEDULER, harvest, Action.QUEUE, f"Queued the harvest, as its time had come.{also}")
    elif schedule.when_busy is WhenBusy.SKIP:
        skip(session, harvest, f"the previous harvest, number {previous.id}, was still {previous.state}")
        tell_owner(session, harvest, "was skipped", harvest.explanation)
    elif not harvest.explanation.startswith(_WAITING):
        harvest.explanation = f"{_WAITING}, number {previous.id}, to end."
        audit(session, SCHEDULER, "wait", harvest, harvest.explanation)


def _skip_held(session: Session, latest: Harvest) -> bool:
    """Or they would pile up, and all start together on release. The owner is told of the first in a row."""
    query = (
        select(Harvest)
        .where(Harvest.target_id == latest.target_id, Harvest.agency_id == latest.agency_id)
        .where(Harvest.state == State.QUEUED, ~Harvest.not_held(), ~Harvest.attempts.any())
    )
    # There is seldom one, and MariaDB would lock other targets' harvests as it looked.
    if session.scalar(query.limit(1)) is None:
        return False
    held = session.scalars(query.with_for_update()).all()
    earlier = [each for each in held if each.schedule_id == latest.schedule_id]
    for harvest in earlier:
        told = harvest.explanation == _AFTER_A_HELD_ONE
        skip(session, harvest, "it was still held when a later firing came due, which stands for it")
        if not told:
            advice = "Later harvests that are held are skipped likewise, until they are released."
            tell_owner(session, harvest, "was skipped", f"{harvest.explanation} {harvest.hold} {advice}")
    return bool(earlier)


def skip(session: Session, harvest: Harvest, because: str) -> None:
    harvest.explanation = f"It was skipped: {because}."
    take(session, SCHEDULER, harvest, Action.SKIP, harvest.explanation)
