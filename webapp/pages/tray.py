"""The in tray: tasks and notifications."""

from contextlib import suppress
from http import HTTPStatus

from core_server.intray import tray
from core_server.intray.tray import Pile
from harvestry_common.errors import Conflict, NotFound
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


def _tasks_page(visit: Visit, refusal: Conflict | NotFound | None = None) -> Reply:
    """The user's own tasks and the unclaimed ones, each paged by the parameter of its name."""
    with visit.reading() as session:
        piles = {
            pile: tray.list_tasks(session, visit.actor, pile, visit.query.number(pile))
            for pile in (Pile.MINE, Pile.UNCLAIMED)
        }
        return visit.page(
            "tray/tasks.html",
            refusal.status if refusal else HTTPStatus.OK,
            refusal=refusal,
            piles=piles,
            counts=tray.counts(session, visit.actor),
        )


@routes.get("/tray")
def tasks(visit: Visit) -> Reply:
    return _tasks_page(visit)


@routes.get("/tray/others")
def tasks_of_others(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = tray.list_tasks(session, visit.actor, Pile.OTHERS, visit.query.number("page"))
        return visit.page("tray/others.html", page=page, counts=tray.counts(session, visit.actor))


def _back(visit: Visit, saying: str) -> Redirect:
    return Redirect("/tray/others" if visit.query.get("from") == Pile.OTHERS else "/tray", saying)


@routes.post("/tray/tasks/{task_id:int}/claim")
def claim(visit: Visit, task_id: int) -> Reply:
    try:
        with visit.writing() as session:
            tray.claim_task(session, visit.actor, task_id)
    except (Conflict, NotFound) as refusal:
        return _tasks_page(visit, refusal)
    return _back(visit, "The task is yours.")


@routes.post("/tray/tasks/{task_id:int}/release")
def release(visit: Visit, task_id: int) -> Reply:
    with visit.writing() as session:
        tray.release_task(session, visit.actor, task_id)
    return _back(visit, "The task is released, for anyone to claim.")


@routes.post("/tray/tasks/{task_id:int}/delete")
def delete(visit: Visit, task_id: int) -> Reply:
    with suppress(NotFound), visit.writing() as session:
        tray.delete_task(session, visit.actor, task_id)
    return _back(visit, "The task is deleted.")


@routes.get("/tray/notifications")
def notifications(visit: Visit) -> Reply:
    with visit.reading() as session:
        return visit.page(
            "tray/notifications.html",
            page=tray.list_notifications(session, visit.actor, visit.query.number("page")),
            newest=tray.newest_notification(session, visit.actor),
            counts=tray.counts(session, visit.actor),
        )


def _same_page(visit: Visit, saying: str = "") -> Redirect:
    page = visit.query.number("page")
    return Redirect(f"/tray/notifications{f'?page={page}' if page > 1 else ''}", saying)


@routes.post("/tray/notifications/read")
def read_all(visit: Visit) -> Reply:
    with visit.writing() as session:
        tray.mark_read(session, visit.actor, up_to=visit.query.number("up_to"))
    return _same_page(visit, "The notifications are marked as read.")


@routes.post("/tray/notifications/delete")
def delete_all(visit: Visit) -> Reply:
    with visit.writing() as session:
        tray.delete_notifications(session, visit.actor, up_to=visit.query.number("up_to"))
    return _same_page(visit, "The notifications are deleted.")


@routes.post("/tray/notifications/{notification_id:int}/read")
def read_one(visit: Visit, notification_id: int) -> Reply:
    """With `open`, it goes on to the page that the notification is about."""
    with visit.writing() as session:
        path = tray.own_notification(session, visit.actor, notification_id).path
        tray.mark_read(session, visit.actor, [notification_id])
    return Redirect(path) if path and "open" in visit.query else _same_page(visit)


@routes.post("/tray/notifications/{notification_id:int}/delete")
def delete_one(visit: Visit, notification_id: int) -> Reply:
    with suppress(NotFound), visit.writing() as session:
        tray.own_notification(session, visit.actor, notification_id)
        tray.delete_notifications(session, visit.actor, [notification_id])
    return _same_page(visit, "The notification is deleted.")
