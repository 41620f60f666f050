"""A target's seeds, and their links to permissions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy.orm import Session

from core_server.audit.editing import amend, delete
from core_server.audit.services import audit
from core_server.authorisations.models import Permission
from core_server.authorisations.services import linkable_permissions
from core_server.authority import Actor
from core_server.selection.consequences import after_substantive_edit
from core_server.selection.purging import delete_dependents
from core_server.targets.addresses import check_seed_count, clean_seeds, url_hash
from core_server.targets.details import index_for_search
from core_server.targets.finding import target_to_change
from core_server.targets.models import Seed, Target
from harvestry_common.errors import Conflict, Invalid, NotFound
from harvestry_common.urls import parse_seed


def agencys_permission(session: Session, agency_id: int, permission_id: int) -> Permission:
    permission = session.get(Permission, permission_id)
    if permission is None or permission.agency_id != agency_id:
        raise Invalid("Choose a permission of the target's own agency.", field="permission")
    return permission


def new_seeds(
    session: Session, agency_id: int, urls: Sequence[str], permission_id: int | None, *, link: bool
) -> list[Seed]:
    """Linked to the permission named, or else, with `link`, to whichever cover them."""
    named = [agencys_permission(session, agency_id, permission_id)] if permission_id else []
    return [
        Seed(
            url=url,
            url_hash=url_hash(url),
            is_primary=False,
            active=True,
            permissions=list(named or (linkable_permissions(session, agency_id, url) if link else [])),
        )
        for url in urls
    ]


def add_seeds(
    session: Session,
    actor: Actor,
    target_id: int,
    seeds: Sequence[str],
    *,
    permission_id: int | None = None,
    link: bool = True,
) -> list[Seed]:
    """Those that it has already are passed over."""
    target = _with_seeds(session, actor, target_id)
    known = {seed.url for seed in target.seeds}
    urls = [url for url in clean_seeds(seeds) if url not in known]
    check_seed_count(len(known) + len(urls))
    added = new_seeds(session, target.agency_id, urls, permission_id, link=link)
    if added:
        target.seeds.extend(added)
        index_for_search(target)
        changes = {seed.url: (None, ["a seed", *seed.permissions]) for seed in added}
        audit(session, actor, "add_seeds", target, f"Added {_named(added)}.", changes)
        after_substantive_edit(session, actor, target)
    return added


def change_seed(
    session: Session,
    actor: Actor,
    target_id: int,
    seed_id: int,
    *,
    revision: int | None = None,
    **values: Any,
) -> None:
    """`values` may hold url, title, notes, is_primary and active."""
    target = _with_seeds(session, actor, target_id)
    (seed,) = seeds_numbered(target, [seed_id])
    if strangers := values.keys() - {"url", "title", "notes", "is_primary", "active"}:
        raise Invalid(f"These cannot be set here: {', '.join(sorted(strangers))}.")
    if "url" in values:
        values["url"] = _free_url(target, seed, values["url"])
    if not values.get("is_primary", True) and not any(
        each.is_primary for each in target.seeds if each != seed
    ):
        raise Invalid("A target needs a primary seed. Make another one primary first.", field="is_primary")
    old_url, was_active = seed.url, seed.active
    amend(session, actor, seed, values, f"Changed the seed {old_url}", revision=revision, under=target)
    if seed.url != old_url:
        seed.url_hash = url_hash(seed.url)
        index_for_search(target)
        # A permission for the old address says nothing about the new one. Links made by hand stay.
        kept = [each for each in seed.permissions if each.covers(seed.url) or not each.covers(old_url)]
        found = kept or linkable_permissions(session, target.agency_id, seed.url)
        set_links(session, actor, target, {seed: found})
    if (seed.url, seed.active) != (old_url, was_active):
        after_substantive_edit(session, actor, target)


def _free_url(target: Target, seed: Seed, typed: str) -> str:
    try:
        url = parse_seed(typed)
    except Invalid as error:
        raise Invalid(str(error), field="url") from None
    if any(each.url == url for each in target.seeds if each != seed):
        raise Invalid("This target has that seed already. Delete this one instead.", field="url")
    return url


def delete_seeds(session: Session, actor: Actor, target_id: int, seed_ids: Collection[int]) -> None:
    target = _with_seeds(session, actor, target_id)
    doomed = seeds_numbered(target, seed_ids)
    if len(doomed) == len(target.seeds):
        raise Conflict("A target needs a seed. Add another first, or deactivate this one.")
    delete_dependents(session, Seed.__table__, Seed.id.in_(seed_ids))
    for seed in doomed:
        session.expire(seed, ["permissions"])
        delete(session, actor, seed, f"Deleted the seed {seed.url}", under=target)
    session.expire(target, ["seeds"])
    if not any(seed.is_primary for seed in target.seeds):
        heir = target.seeds[0]
        amend(session, actor, heir, {"is_primary": True}, f"Made {heir.url} primary.", under=target)
    index_for_search(target)
    if doomed:
        after_substantive_edit(session, actor, target)


def link_seeds(
    session: Session,
    actor: Actor,
    target_id: int,
    permission_id: int,
    seed_ids: Collection[int] | None = None,
) -> int:
    """Returns how many gained the link. A link made by hand need not match the permission's patterns."""
    target = _with_seeds(session, actor, target_id)
    permission = agencys_permission(session, target.agency_id, permission_id)
    seeds = seeds_numbered(target, seed_ids)
    return set_links(session, actor, target, {seed: [*seed.permissions, permission] for seed in seeds})


def link_automatically(
    session: Session, actor: Actor, target_id: int, seed_ids: Collection[int] | None = None
) -> int:
    target = _with_seeds(session, actor, target_id)
    links = {
        seed: [*seed.permissions, *linkable_permissions(session, target.agency_id, seed.url)]
        for seed in seeds_numbered(target, seed_ids)
    }
    return set_links(session, actor, target, links)


def unlink_seeds(
    session: Session,
    actor: Actor,
    target_id: int,
    permission_id: int | None = None,
    seed_ids: Collection[int] | None = None,
) -> int:
    """From that permission, or from all."""
    target = _with_seeds(session, actor, target_id)
    links = {
        seed: [each for each in seed.permissions if permission_id not in (None, each.id)]
        for seed in seeds_numbered(target, seed_ids)
    }
    return set_links(session, actor, target, links)


def set_links(
    session: Session, actor: Actor, target: Target, links: Mapping[Seed, Sequence[Permission]]
) -> int:
    """The caller has checked authority. Returns how many seeds changed."""
    changed = [seed for seed, permissions in links.items() if set(permissions) != set(seed.permissions)]
    changes = {}
    for seed in changed:
        before, seed.permissions = list(seed.permissions), list(dict.fromkeys(links[seed]))
        changes[seed.url] = (before, seed.permissions)
    if changed:
        message = f"Changed the permissions of {_named(changed)}."
        audit(session, actor, "link_permission", target, message, changes)
        after_substantive_edit(session, actor, target)
    return len(changed)


def seeds_numbered(target: Target, seed_ids: Collection[int] | None) -> list[Seed]:
    """None means all."""
    if seed_ids is None:
        return list(target.seeds)
    if strangers := set(seed_ids) - {seed.id for seed in target.seeds}:
        raise NotFound(f"“{target}” has no seed {min(strangers)}. Somebody may have deleted it.")
    return [seed for seed in target.seeds if seed.id in seed_ids]


def _with_seeds(session: Session, actor: Actor, target_id: int) -> Target:
    target = target_to_change(session, actor, target_id)
    if target.is_group:
        raise Conflict(f"“{target}” is a group, which has members instead of seeds.")
    return target


def _named(seeds: Sequence[Seed]) -> str:
    return f"the seed {seeds[0].url}" if len(seeds) == 1 else f"{len(seeds):,} seeds"
