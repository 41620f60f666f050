"""Licences and replies, uploaded to a permission."""

import hashlib
import re
from collections.abc import Sequence

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from core_server.audit import editing
from core_server.authorisations.models import Document, DocumentPart, Permission
from core_server.authorisations.permissions import require_terms
from core_server.authorisations.services import get_permission
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from harvestry_common import wording
from harvestry_common.errors import Invalid, NotFound

MAX_BYTES = 19 * 10**6
PART_BYTES = 2**20


def documents_of(session: Session, actor: Actor, permission: Permission) -> Sequence[Document]:
    actor.require(Privilege.VIEW_RECORDS, over=permission)
    return session.scalars(
        select(Document).where(Document.permission_id == permission.id).order_by(Document.id)
    ).all()


def add_document(
    session: Session, actor: Actor, permission_id: int, name: str, content: bytes, description: str = ""
) -> Document:
    permission = get_permission(session, actor, permission_id, Privilege.MODIFY_AUTHORISATION)
    if not content:
        raise Invalid("Choose a file that is not empty.", field="file")
    if len(content) > MAX_BYTES:
        raise Invalid(f"Choose a file of at most {wording.size(MAX_BYTES)}.", field="file")
    # Its end is kept, because that tells the reader's computer what opens it.
    name = "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1])).strip()[-200:] or "document"
    values = {
        "permission_id": permission.id,
        "name": name,
        "description": description,
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "added_by": actor.name,
    }
    document = editing.create(session, actor, Document, values, f"Uploaded {name}.", under=permission)
    for number, start in enumerate(range(0, len(content), PART_BYTES)):
        part = content[start : start + PART_BYTES]
        session.execute(insert(DocumentPart).values(document_id=document.id, number=number, content=part))
    return document


def _document(session: Session, permission: Permission, document_id: int) -> Document:
    document = fetch(session, Document, document_id)
    if document.permission_id != permission.id:
        raise NotFound(f"This permission has no document {document_id}.")
    return document


def read_document(session: Session, actor: Actor, permission_id: int, document_id: int) -> tuple[str, bytes]:
    """Its name and its content."""
    document = _document(session, get_permission(session, actor, permission_id), document_id)
    parts = select(DocumentPart.content).where(DocumentPart.document_id == document.id)
    return document.name, b"".join(session.scalars(parts.order_by(DocumentPart.number)))


def delete_document(session: Session, actor: Actor, permission_id: int, document_id: int) -> None:
    permission = get_permission(session, actor, permission_id, Privilege.MODIFY_AUTHORISATION, lock=True)
    require_terms(actor, permission)
    document = _document(session, permission, document_id)
    session.execute(delete(DocumentPart).where(DocumentPart.document_id == document.id))
    editing.delete(session, actor, document, f"Deleted {document.name}.", under=permission)
