from core_server.agents.history import HOUR, history_of_agent
from core_server.agents.services import list_agents
from core_server.scheduling.capacity import crawls_by_agent
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/agents")
def agents(visit: Visit) -> Reply:
    with visit.reading() as session:
        found = list_agents(session, visit.actor)
        return visit.page(
            "agents.html",
            agents=found,
            crawls=crawls_by_agent(session),
            rates={
                each.id: [
                    it.bytes_per_second or 0 for it in history_of_agent(session, visit.actor, each, HOUR)
                ]
                for each in found
            },
        )
