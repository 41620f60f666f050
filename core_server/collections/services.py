"""Creating, describing, publishing, transferring and deleting collections."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from core_server import text
from core_server.accounts.locking import lock_agency
from core_server.accounts.models import User
from core_server.accounts.services import actor_for, find_user, user_of
from core_server.audit import editing
from core_server.audit.services import audit
from core_server.authority import Actor, InAgency, Privilege
from core_server.collections import candidates, labels
from core_server.collections.finding import NOT_DELETED, collection_to_change, get_collection, size_of
from core_server.collections.models import Collection, CollectionImage, CollectionState, Follow, Material
from core_server.collections.published import NOT_WITHDRAWN
from core_server.columns import now
from core_server.intray.telling import notify
from harvestry_common import wording
from harvestry_common.errors import Conflict, Invalid, NameTaken
from harvestry_common.urls import parse_seed

DETAILS = ("name", "description", "rights_statement", "agreement_url")
MOST_CO_CURATORS = 50
MOST_IMAGE_BYTES = 2 * 10**6

# No SVG, which can hold scripts.
_IMAGE_TYPES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
}


def create_collection(
    session: Session,
    actor: Actor,
    details: Mapping[str, str],
    *,
    co_curators: Iterable[str] = (),
    label_names: Iterable[str] = (),
    image: bytes = b"",
    alt_text: str = "",
    key: UUID | None = None,
) -> Collection:
    """A draft, owned by the actor. `details` are among DETAILS. The same `key` makes no second one."""
    actor.require(Privilege.CREATE_COLLECTION, over=InAgency(actor.agency_id or 0, actor.user_id))
    owner = user_of(session, actor)
    lock_agency(session, owner.agency_id)
    if key and (made := session.scalar(select(Collection).where(Collection.uuid == key))):
        if made.owner_id != owner.id or made.deleted_at:
            raise Conflict("That key was used for another collection. Start again, with a new one.")
        return made
    values = _checked(session, {"name": ""} | dict(details), owner.agency_id)
    values |= {"agency_id": owner.agency_id, "owner_id": owner.id, "uuid": key or uuid4()}
    collection = editing.create(session, actor, Collection, values, "Created the collection.")
    _index(collection)
    _share(session, actor, collection, co_curators)
    labels.extend(session, actor, collection, label_names)
    if image:
        _illustrate(session, actor, collection, image, alt_text)
    return collection


def change_collection(
    session: Session,
    actor: Actor,
    collection_id: int,
    details: Mapping[str, str],
    revision: int | None = None,
) -> Collection:
    """Details that are not given stay as they are."""
    collection = collection_to_change(session, actor, collection_id)
    values = _checked(session, details, collection.agency_id, collection)
    if editing.amend(session, actor, collection, values, "Changed the collection.", revision=revision):
        _index(collection)
    return collection


def _checked(
    session: Session, details: Mapping[str, str], agency_id: int, collection: Collection | None = None
) -> dict[str, Any]:
    if unknown := details.keys() - set(DETAILS):
        raise Invalid(f"A collection has no “{min(unknown)}”. Its details are {', '.join(DETAILS)}.")
    values = editing.cleaned(Collection, details, required=["name"])
    if values.get("agreement_url"):
        try:
            parse_seed(values["agreement_url"])
        except Invalid as error:
            raise Invalid(str(error), field="agreement_url") from None
        if not values["agreement_url"].lower().startswith(("http://", "https://")):
            raise Invalid("Give the whole address, beginning with https://.", field="agreement_url")
    if "name" in values and not (collection and collection.name == values["name"]):
        others = select(Collection.id).where(Collection.agency_id == agency_id, NOT_DELETED)
        same = session.scalars(others.where(Collection.name == values["name"]))
        if any(collection is None or each != collection.id for each in same):
            raise NameTaken(f"The agency has a collection called “{values['name']}”. Choose another name.")
    return values


def _index(collection: Collection) -> None:
    collection.search_text = text.folded(f"{collection.name} {collection.description}")
    collection.updated_at = now()


def set_co_curators(session: Session, actor: Actor, collection_id: int, usernames: Iterable[str]) -> None:
    """They may be of any agency. A co-curator can only leave."""
    collection = collection_to_change(session, actor, collection_id)
    wanted = [each for each in usernames if each.strip()]
    staying = {each.username for each in collection.co_curators if each.id != actor.user_id}
    if {each.strip().lower() for each in wanted} != staying:
        actor.require(Privilege.MANAGE_COLLECTION, over=collection)
    _share(session, actor, collection, wanted)


def _share(session: Session, actor: Actor, collection: Collection, usernames: Iterable[str]) -> None:
    names = list(dict.fromkeys(filter(None, map(str.strip, usernames))))
    if len(names) > MOST_CO_CURATORS:
        raise Invalid(f"A collection can have {MOST_CO_CURATORS} co-curators.", field="co_curators")
    before, after = list(collection.co_curators), []
    for name in names:
        user = find_user(session, name)
        if user is None or not (user in before or (user.active and _can_curate(user))):
            raise Invalid(
                f"“{name[:80]}” is not the user name of someone who may manage collections. Check the "
                "spelling, or ask their administrator for the privilege.",
                field="co_curators",
            )
        if user not in after and user.id != collection.owner_id:
            after.append(user)
    if set(before) != set(after):
        collection.co_curators, collection.updated_at = after, now()
        audit(session, actor, "change", collection, "Set the co-curators.", {"co_curators": (before, after)})
        joined = [each for each in after if each not in before]
        notify(session, joined, f"You are a co-curator of “{collection}”", path=collection.path, by=actor)


def _can_curate(user: User) -> bool:
    return actor_for(user).may(Privilege.MANAGE_COLLECTION)


def set_image(session: Session, actor: Actor, collection_id: int, content: bytes, alt_text: str = "") -> None:
    _illustrate(session, actor, collection_to_change(session, actor, collection_id), content, alt_text)


def _illustrate(
    session: Session, actor: Actor, collection: Collection, content: bytes, alt_text: str
) -> None:
    media_type = image_type(content)
    alt_text = text.line(alt_text, field="alt_text", called="the image's description")
    image = collection.image or CollectionImage()
    if (image.content, image.alt_text) != (content, alt_text):
        image.media_type, image.content, image.alt_text = media_type, content, alt_text
        collection.image, collection.updated_at = image, now()
        audit(session, actor, "set_image", collection, f"Set the image, of {wording.size(len(content))}.")


def image_type(content: bytes) -> str:
    """By its first bytes, whatever it is called."""
    if len(content) > MOST_IMAGE_BYTES:
        raise Invalid(f"Choose an image of at most {wording.size(MOST_IMAGE_BYTES)}.", field="image")
    if (content[:4], content[8:12]) == (b"RIFF", b"WEBP"):
        return "image/webp"
    for start, media_type in _IMAGE_TYPES.items():
        if content.startswith(start):
            return media_type
    raise Invalid("That is not a PNG, JPEG, GIF or WebP image. Save it as one of those.", field="image")


def remove_image(session: Session, actor: Actor, collection_id: int) -> None:
    collection = collection_to_change(session, actor, collection_id)
    if collection.image:
        collection.image, collection.updated_at = None, now()
        audit(session, actor, "remove_image", collection, "Removed the image.")


def publish(session: Session, actor: Actor, collection_id: int) -> Collection:
    collection = get_collection(session, actor, collection_id, Privilege.PUBLISH_COLLECTION, lock=True)
    if not collection.is_published:
        if not (collection.follows or size_of(session, collection).items):
            raise Conflict("Readers would find it empty. Add material, or follow a target, first.")
        collection.published_at = now()
        _move(session, actor, collection, CollectionState.PUBLISHED, "publish", "Published the collection.")
    return collection


def unpublish(session: Session, actor: Actor, collection_id: int) -> Collection:
    collection = get_collection(session, actor, collection_id, Privilege.PUBLISH_COLLECTION, lock=True)
    if collection.is_published:
        _move(session, actor, collection, CollectionState.DRAFT, "unpublish", "Closed it to readers.")
    return collection


def _move(
    session: Session, actor: Actor, collection: Collection, state: CollectionState, action: str, message: str
) -> None:
    before, collection.state, collection.updated_at = collection.state, state, now()
    audit(session, actor, action, collection, message, {"state": (before, state)})
    path = "" if state is CollectionState.DELETED else collection.path
    notify(
        session, collection.curators, f"“{collection}” is now {state}", f"By {actor.name}.", path, by=actor
    )


def transfer_collection(
    session: Session, actor: Actor, collection_id: int, owner_id: int, *, stay: bool = False
) -> Collection:
    """Within its agency. With `stay`, the old owner becomes a co-curator."""
    collection = get_collection(session, actor, collection_id, lock=True)
    if not (owner_id == actor.user_id and actor.may(Privilege.TAKE_OWNERSHIP, over=collection)):
        actor.require(Privilege.GIVE_OWNERSHIP, over=collection)
    old, new = collection.owner, session.get(User, owner_id)
    if new is old:
        return collection
    if new is None or not new.active or new.agency_id != collection.agency_id or not _can_curate(new):
        raise Invalid("Choose an active user of its agency who may manage collections.", field="owner_id")
    others = [each for each in collection.co_curators if each not in (old, new)]
    collection.co_curators = [*others, old] if stay else others
    collection.owner, collection.owner_id, collection.updated_at = new, new.id, now()
    audit(session, actor, "change_owner", collection, f"Gave it to {new}.", {"owner": (old, new)})
    candidates.update_task(session, collection)
    notify(session, [old, new], f"“{collection}” now belongs to {new}", path=collection.path, by=actor)
    return collection


def delete_collection(session: Session, actor: Actor, collection_id: int) -> Collection:
    """Not for co-curators. The harvests stay, and so does what other collections borrowed from it."""
    collection = collection_to_change(session, actor, collection_id)
    actor.require(Privilege.MANAGE_COLLECTION, over=collection)
    if collection.is_published:
        raise Conflict(f"“{collection}” is published. Close it to readers first.")
    held = update(Material).where(Material.collection_id == collection.id, NOT_WITHDRAWN)
    session.execute(
        held.values(withdrawn_at=now(), changed_at=now(), withdrawal_note="The collection was deleted.")
    )
    session.execute(delete(Follow).where(Follow.collection_id == collection.id))
    candidates.drop(session, collection)
    collection.image, collection.deleted_at = None, now()
    _move(session, actor, collection, CollectionState.DELETED, "delete", f"Deleted “{collection}”.")
    return collection
