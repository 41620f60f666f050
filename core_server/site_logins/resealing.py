"""The last step of rotating logins_secret."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from core_server.authority import Actor
from core_server.credentials.models import Credential, Holder
from core_server.credentials.services import key_for_secrets, record
from core_server.settings import CoreSettings
from core_server.site_logins.models import SiteLogin
from harvestry_common.keys import decrypt, encrypt

_SEALED = (
    (SiteLogin.id, SiteLogin.sealed),
    (Credential.id, Credential.sealed),
    (Credential.id, Credential.next_sealed),
)


def count_unreadable(session: Session, settings: CoreSettings) -> int:
    sealed = [each for _, column in _SEALED for each in session.scalars(select(column)) if each]
    return sum(decrypt(settings.logins_secrets, each) is None for each in sealed)


def reseal(session: Session, actor: Actor, settings: CoreSettings) -> tuple[int, int]:
    """How many were encrypted under logins_secret, and how many that no secret opens were left alone."""
    record(session, actor, Holder.CORE, "core", "rotate_secret", "Encrypted all under the new logins_secret.")
    key, done, unreadable = key_for_secrets(settings), 0, 0
    for number, column in _SEALED:
        for row, sealed in session.execute(select(number, column).order_by(number).with_for_update()).all():
            if text := decrypt(settings.logins_secrets, sealed):
                session.execute(
                    update(column.class_).where(number == row).values({column: encrypt(key, text)})
                )
                done += 1
            elif sealed:
                unreadable += 1
    return done, unreadable
