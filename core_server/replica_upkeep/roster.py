"""The store's settings name the replicas and the policy. The core keeps what it was last told of them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.columns import now
from core_server.database import Database
from core_server.harvests.transitions import lock_result
from core_server.locks.services import hold_lock
from core_server.replication.models import PrimaryStore, Replica
from core_server.replication.orders import REPLICATE, retried_steps, send_again, settle_if_safe
from core_server.workflow.models import UNSETTLED, Step
from wsdl.asset_store import AssetStore
from wsdl.replicating import Label, ReplicaSummary, Replication


def take_roll(database: Database, store: AssetStore) -> Replication:
    with database.reading() as session:
        known = session.get(PrimaryStore, 1)
        latest = Label(known.holdings, known.primary, known.term) if known else None
    described = store.describe_replicas(latest)
    if known or described.label:
        with database.writing() as session:
            # The first time, there are no rows to lock.
            hold_lock(session, "roll")
            primary = _record_primary(session, described)
            _record_replicas(session, described, primary)
            policy_changed = primary.policy_changed
        if policy_changed:
            _judge_again(database)
        _heed_retries(database)
    return described


def _record_primary(session: Session, described: Replication) -> PrimaryStore:
    label, primary = described.label, session.get(PrimaryStore, 1, with_for_update=True)
    if primary is None:
        session.add(primary := PrimaryStore(id=1, policy_changed=False))
    if label and label.primary != primary.primary:
        primary.holdings, primary.primary, primary.term = label.holdings, label.primary, label.term
        primary.is_new, primary.compared_through = label.term > 1, None
    if primary.must_confirm != described.must_confirm:
        primary.must_confirm, primary.policy_changed = described.must_confirm, True
    return primary


def _record_replicas(session: Session, described: Replication, primary: PrimaryStore) -> None:
    rows = {
        each.name: each for each in session.scalars(select(Replica).order_by(Replica.name).with_for_update())
    }
    for summary in described.replicas:
        if (replica := rows.pop(summary.name, None)) is None:
            session.add(replica := Replica(name=summary.name))
        primary.policy_changed |= bool(replica.retired)
        _record_replica(replica, summary)
    for replica in rows.values():
        primary.policy_changed |= not replica.retired
        replica.retired = True
        note_trouble(replica, "")


def _record_replica(replica: Replica, summary: ReplicaSummary) -> None:
    replica.adapter, replica.holds_bytes, replica.retired = summary.adapter, summary.holds_bytes, False
    if summary.serial and (filling := f"{summary.serial} {summary.holds_bytes}") != replica.filling:
        # Until it is first reached it has confirmed nothing, so there is nothing to take back.
        if replica.filling:
            replica.enrolled, replica.enrolled_through = False, None
        replica.filling = filling
    # One that answers may still be full, which only an errand shows.
    if summary.trouble or replica.is_down:
        note_trouble(replica, summary.trouble)
        replica.is_down, replica.retry_at = bool(summary.trouble), None


def note_trouble(replica: Replica, trouble: str) -> None:
    replica.trouble, replica.trouble_since = trouble, (replica.trouble_since or now()) if trouble else None


def _heed_retries(database: Database) -> None:
    with database.reading() as session:
        results = [each.subject_id for each in retried_steps(session)]
    for result in results:
        with database.writing() as session:
            lock_result(session, result)
            send_again(session, result)


def _judge_again(database: Database) -> None:
    with database.reading() as session:
        waiting = select(Step.subject_id).where(Step.status.in_(UNSETTLED), Step.name == REPLICATE)
        results = session.scalars(waiting).all()
    for result in results:
        with database.writing() as session:
            lock_result(session, result)
            settle_if_safe(session, result)
    with database.writing() as session:
        session.get_one(PrimaryStore, 1).policy_changed = False
