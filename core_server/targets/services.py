import hashlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload, selectinload

from core_server import text
from core_server.accounts.models import Agency
from core_server.accounts.services import user_of
from core_server.audit.services import audit
from core_server.authorisations.models import Permission
from core_server.authority import Actor, Privilege
from core_server.database import fetch
from core_server.paging import Page, page_of
from core_server.profiles.choosing import default_profile
from core_server.targets.models import Seed, Target, TargetState
from harvestry_common.errors import Invalid
from harvestry_common.profile import Profile
from harvestry_common.urls import parse_seed

MAX_SEEDS = 1000


def clean_seeds(typed: Iterable[str]) -> list[str]:
    lines = [each for each in typed if each.strip()]
    if not lines:
        raise Invalid("Give the address of a website, such as https://example.org/.", field="seeds")
    if len(lines) > MAX_SEEDS:
        raise Invalid(
            f"A target takes at most {MAX_SEEDS:,} seeds. Split these {len(lines):,}.", field="seeds"
        )
    try:
        return list(dict.fromkeys(map(parse_seed, lines)))
    except Invalid as error:
        raise Invalid(str(error), field="seeds") from None


def _hashed(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()


def target_for(
    session: Session, actor: Actor, name: str, links: Mapping[str, Sequence[Permission]], profile: Profile
) -> Target:
    """The actor's target with exactly these seeds, brought up to date, or else a new one.

    `links` gives each seed its permissions.
    """
    actor.require(Privilege.CREATE_TARGET)
    owner = user_of(session, actor)
    name = text.line(name, field="name", called="the name")
    # Two people may be choosing the same name.
    fetch(session, Agency, owner.agency_id, lock=True)
    settings = profile.model_dump(mode="json", exclude_defaults=True)
    standard = default_profile(session, owner.agency_id)
    first = next(iter(links))
    sharing = select(Target).where(
        Target.owner_id == owner.id, Target.seeds.any(Seed.url_hash == _hashed(first))
    )
    for target in session.scalars(sharing.order_by(Target.id)):
        if {seed.url for seed in target.seeds} == set(links) and name in ("", target.name):
            _update(session, actor, target, links, settings)
            return target

    if name and _taken(session, owner.agency_id, name):
        raise Invalid(f"Another target is called “{name}”. Choose another name.", field="name")
    target = Target(
        agency=owner.agency,
        owner=owner,
        name=name or _free_name(session, owner.agency_id, first),
        state=TargetState.APPROVED,
        profile=standard,
        overrides=settings,
        seeds=[
            Seed(url=url, url_hash=_hashed(url), is_primary=url == first, permissions=list(permissions))
            for url, permissions in links.items()
        ],
    )
    session.add(target)
    audit(session, actor, "create", target, "Created the target.")
    return target


def _update(
    session: Session,
    actor: Actor,
    target: Target,
    links: Mapping[str, Sequence[Permission]],
    settings: dict[str, Any],
) -> None:
    added: set[str] = set()
    for seed in target.seeds:
        new = [each for each in links[seed.url] if each not in seed.permissions]
        seed.permissions.extend(new)
        added.update(each.authorisation.title for each in new)
    if added:
        audit(session, actor, "link_permission", target, f"Linked seeds to {', '.join(sorted(added)[:10])}.")
    if settings != target.overrides:
        changes = {"settings": (target.overrides, settings)}
        target.overrides = settings
        audit(session, actor, "change_settings", target, "Changed the harvest settings.", changes)


def _taken(session: Session, agency_id: int, name: str) -> bool:
    return (
        session.scalar(select(Target.id).where(Target.agency_id == agency_id, Target.name == name))
        is not None
    )


def _free_name(session: Session, agency_id: int, url: str) -> str:
    plain = url.partition("://")[2].removesuffix("/")[: text.NAME_LENGTH - 10]
    names = (plain if number == 1 else f"{plain} ({number})" for number in count(1))
    return next(name for name in names if not _taken(session, agency_id, name))


def get_target(session: Session, actor: Actor, target_id: int) -> Target:
    target = fetch(session, Target, target_id)
    actor.require(Privilege.VIEW_RECORDS, over=target)
    return target


def list_targets(
    session: Session, actor: Actor, *, words: str = "", authorisation_id: int | None = None, page: int = 1
) -> Page[Target]:
    query = select(Target).where(actor.sees(Target)).order_by(Target.id.desc())
    if words:
        in_seeds = Target.seeds.any(Seed.url.icontains(words, autoescape=True))
        query = query.where(Target.name.icontains(words, autoescape=True) | in_seeds)
    if authorisation_id:
        query = query.where(
            Target.seeds.any(Seed.permissions.any(Permission.authorisation_id == authorisation_id))
        )
    return page_of(session, query.options(selectinload(Target.seeds), joinedload(Target.owner)), page)
