from collections.abc import Sequence
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from core_server.accounts.services import user_of
from core_server.annotations.models import Annotation
from core_server.audit.editing import amend, cleaned, delete
from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from harvestry_common.errors import Forbidden, NotFound


def annotations_of(session: Session, actor: Actor, subject: Any) -> Sequence[Annotation]:
    """Newest first."""
    actor.require(Privilege.VIEW_RECORDS, over=subject)
    return session.scalars(
        select(Annotation)
        .where(Annotation.subject_type == subject.__tablename__, Annotation.subject_id == subject.id)
        .options(joinedload(Annotation.author))
        .order_by(Annotation.id.desc())
    ).all()


def annotate(session: Session, actor: Actor, subject: Any, note: str, *, alert: bool = False) -> Annotation:
    actor.require(Privilege.ANNOTATE, over=subject)
    annotation = Annotation(
        subject_type=subject.__tablename__,
        subject_id=subject.id,
        author=user_of(session, actor),
        alert=alert,
        **cleaned(Annotation, {"note": note}, required=["note"]),
    )
    session.add(annotation)
    audit(session, actor, "annotate", subject, "Added an annotation.", {"note": (None, annotation.note)})
    return annotation


def own_annotation(
    session: Session, actor: Actor, subject: Any, annotation_id: int, *, lock: bool = False
) -> Annotation:
    actor.require(Privilege.ANNOTATE, over=subject)
    annotation = fetch(session, Annotation, annotation_id, lock=lock)
    if (annotation.subject_type, annotation.subject_id) != (subject.__tablename__, subject.id):
        raise NotFound(f"This record has no annotation {annotation_id}.")
    if annotation.author_id != actor.user_id:
        raise Forbidden(f"Only its author, {annotation.author.username}, may change this annotation.")
    return annotation


def change_annotation(
    session: Session,
    actor: Actor,
    subject: Any,
    annotation_id: int,
    note: str,
    *,
    alert: bool,
    revision: int | None,
) -> None:
    annotation = own_annotation(session, actor, subject, annotation_id, lock=True)
    values = {"note": note, "alert": alert}
    amend(
        session,
        actor,
        annotation,
        values,
        "Changed an annotation.",
        revision=revision,
        required=["note"],
        under=subject,
    )


def delete_annotation(session: Session, actor: Actor, subject: Any, annotation_id: int) -> None:
    annotation = own_annotation(session, actor, subject, annotation_id, lock=True)
    delete(session, actor, annotation, "Deleted an annotation.", under=subject)
