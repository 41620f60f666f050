from core_server.audit.services import history_of
from core_server.authorisations.services import get_authorisation, list_authorisations
from core_server.targets.services import list_targets
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/authorisations")
def authorisations(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = list_authorisations(
            session, visit.actor, words=visit.query.words("q"), page=visit.query.number("page", 1)
        )
        return visit.page("authorisations/list.html", page=page)


@routes.get("/authorisations/{authorisation_id:int}")
def authorisation(visit: Visit, authorisation_id: int) -> Reply:
    with visit.reading() as session:
        found = get_authorisation(session, visit.actor, authorisation_id)
        page = list_targets(
            session, visit.actor, authorisation_id=authorisation_id, page=visit.query.number("page", 1)
        )
        return visit.page(
            "authorisations/authorisation.html",
            authorisation=found,
            page=page,
            history=history_of(session, visit.actor, found),
        )
