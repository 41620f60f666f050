"""The letters that have been written."""

from core_server.letters.finding import batch_of, deliveries, get_letter, list_letters
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/letters")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = list_letters(
            session,
            visit.actor,
            words=visit.query.words("q"),
            channel=visit.query.words("by"),
            page=visit.query.number("page", 1),
        )
        return visit.page("letters/list.html", page=page, deliveries=deliveries(session, page.rows))


@routes.get("/letters/{letter_id:int}")
def copy(visit: Visit, letter_id: int) -> Reply:
    with visit.reading() as session:
        letter = get_letter(session, visit.actor, letter_id)
        return visit.page(
            "letters/letter.html", letter=letter, delivery=deliveries(session, [letter])[letter.id]
        )


@routes.get("/letters/{letter_id:int}/print")
def printable(visit: Visit, letter_id: int) -> Reply:
    with visit.reading() as session:
        letter = get_letter(session, visit.actor, letter_id)
        batch = batch_of(session, visit.actor, letter)
        return visit.page(
            "letters/print.html", letters=batch if visit.query.get("all") else [letter], batch=batch
        )
