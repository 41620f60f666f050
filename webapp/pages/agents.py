from core_server.agents.services import list_agents, recent_throughput
from core_server.scheduling.capacity import crawls_by_agent
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

CHART_MINUTES = 60


@routes.get("/agents")
def agents(visit: Visit) -> Reply:
    with visit.reading() as session:
        found = list_agents(session, visit.actor)
        return visit.page(
            "agents.html",
            agents=found,
            crawls=crawls_by_agent(session),
            rates={each.id: recent_throughput(session, visit.actor, each, CHART_MINUTES) for each in found},
        )
