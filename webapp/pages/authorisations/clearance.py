"""A permission's seeds, and the harvests that its withdrawal holds."""

from core_server.authorisations.filters import STANDINGS
from core_server.authorisations.services import get_permission, search_permissions
from core_server.authority import Privilege
from core_server.clearance import holds, links
from harvestry_common.wording import counted
from webapp.pages.authorisations.permission import HOME, permission_tab, trail_to
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

SEEDS_SHOWN = 200


@routes.get(f"{HOME}/seeds")
def seeds(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id)
        page = links.list_linked(session, visit.actor, found, visit.query.number("page", 1))
        return permission_tab(visit, session, found, "seeds.html", page=page)


@routes.get(f"{HOME}/link")
def offer(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = links.permission_to_link(session, visit.actor, permission_id)
        numbers = links.unlinked_seeds(session, visit.actor, found)
        return visit.page(
            "authorisations/link.html",
            permission=found,
            trail=trail_to(found),
            seeds=links.seeds_numbered(session, numbers[:SEEDS_SHOWN]),
            total=len(numbers),
            has_more=len(numbers) == links.AT_ONCE,
        )


@routes.post(f"{HOME}/link")
def link(visit: Visit, permission_id: int) -> Reply:
    chosen = None if visit.form.get("scope") == "all" else set(visit.form.numbers("selected"))
    with visit.writing() as session:
        linked = links.link_unlinked(session, visit.actor, permission_id, chosen)
    if chosen == set():
        return Redirect(f"/permissions/{permission_id}/link", "Nothing was selected, so nothing was linked.")
    tab = "link" if linked == links.AT_ONCE else "seeds"
    return Redirect(f"/permissions/{permission_id}/{tab}", f"Linked {counted(linked, 'seed')}.")


@routes.get(f"{HOME}/transfer")
def choose_heir(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id, Privilege.TRANSFER_SEEDS)
        others = search_permissions(session, visit.actor, found.agency_id, visit.query.words("q"))
        return visit.page(
            "authorisations/transfer.html",
            permission=found,
            trail=trail_to(found, "/seeds"),
            others=sorted(
                (each for each in others if each is not found),
                key=lambda each: each.authorisation_id != found.authorisation_id,
            ),
            standings=STANDINGS,
        )


@routes.post(f"{HOME}/transfer")
def transfer(visit: Visit, permission_id: int) -> Reply:
    heir = visit.form.number("to")
    with visit.writing() as session:
        moved = links.transfer_seeds(session, visit.actor, permission_id, heir)
        old, new = (
            get_permission(session, visit.actor, each, Privilege.TRANSFER_SEEDS)
            for each in (permission_id, heir)
        )
        saying = f"Transferred {counted(moved, 'seed')} to permission {heir}."
        if not new.in_force:
            kept = old.in_force and not new.covers_today
            meanwhile = "keep the old one too" if kept else "cannot be harvested"
            saying += f" It is not in force yet, so they {meanwhile}."
        if old.status in ("rejected", "revoked"):
            saying += (
                f" Harvests that permission {old.id} holds stay held until you release them on its page."
            )
    if moved == links.AT_ONCE:
        return Redirect(
            f"/permissions/{permission_id}/transfer",
            f"{saying} That is the most at once: transfer again for the rest.",
        )
    return Redirect(f"/permissions/{heir}/seeds", saying)


@routes.get(f"{HOME}/harvests")
def affected(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        found = get_permission(session, visit.actor, permission_id)
        page = holds.list_affected(session, visit.actor, found, visit.query.number("page", 1))
        return permission_tab(
            visit, session, found, "harvests.html", page=page, errands=holds.count_errands(session, found)
        )


@routes.post(f"{HOME}/release")
def release(visit: Visit, permission_id: int) -> Reply:
    chosen = None if visit.form.get("scope") == "all" else visit.form.numbers("selected")
    with visit.writing() as session:
        released = holds.release_affected(session, visit.actor, permission_id, chosen)
    return Redirect(f"/permissions/{permission_id}/harvests", f"Released {counted(released, 'harvest')}.")
