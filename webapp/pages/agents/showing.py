"""The list of agents, and each one's pages."""

from functools import partial

from core_server.agents.channels import Kind
from core_server.agents.history import history_of_agent, history_of_all
from core_server.agents.services import get_agent, list_agents
from core_server.authority import Privilege
from core_server.harvests.control import crawls_by_agent
from core_server.monitoring.alerts import ADVICE, alerts_of, headline, open_alerts
from core_server.scheduling import draining
from core_server.scheduling.halting import history_of_halts
from core_server.scheduling.notices import notices_for
from core_server.scheduling.situation import situation_of
from core_server.system.parameters import parameters
from core_server.system.records import changes_to
from webapp.pages.agents.charts import MACHINE, THROUGHPUT, chart, chosen_span
from webapp.profile_words import describe_value
from webapp.replies import Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()


@routes.get("/agents")
def agents(visit: Visit) -> Reply:
    actor, zone, silence = visit.actor, visit.logged_in.zone, visit.core.settings.silence
    span = chosen_span(visit)
    with visit.reading() as session:
        return visit.page(
            "agents/list.html",
            agents=list_agents(session, actor),
            strangers=visit.core.strangers.lately(),
            crawls=crawls_by_agent(session),
            snapshot_jobs=crawls_by_agent(session, Kind.SNAPSHOT),
            alerts=open_alerts(session, actor),
            advice=ADVICE,
            headline=headline,
            notices=notices_for(session, actor, zone, silence),
            is_empty=partial(draining.is_empty, session, silence=silence),
            charts=chart(history_of_all(session, actor, span), span, THROUGHPUT, zone, parameters(session)),
        )


@routes.get("/agents/history")
def history_of_controls(visit: Visit) -> Reply:
    with visit.reading() as session:
        return visit.page("agents/controls_history.html", entries=history_of_halts(session, visit.actor))


@routes.get("/agents/{agent_id:int}")
def overview(visit: Visit, agent_id: int) -> Reply:
    actor, zone, silence = visit.actor, visit.logged_in.zone, visit.core.settings.silence
    span = chosen_span(visit)
    with visit.reading() as session:
        agent = get_agent(session, actor, agent_id)
        harvests = draining.harvests_on(session, agent)
        points = history_of_agent(session, actor, agent, span)
        return visit.page(
            "agents/overview.html",
            agent=agent,
            crawls=crawls_by_agent(session).get(agent.id, 0),
            snapshot_jobs=crawls_by_agent(session, Kind.SNAPSHOT).get(agent.id, 0),
            most_snapshot_jobs=agent.most_of(Kind.SNAPSHOT),
            alerts=open_alerts(session, actor).get(agent.id, {}),
            advice=ADVICE,
            headline=headline,
            notices=notices_for(session, actor, zone, silence),
            harvesters=[describe_value("harvester", each) for each in agent.harvesters],
            lacks=[f"{describe_value('harvester', name)}: {why}" for name, why in agent.lacks.items()],
            empty=draining.is_empty(session, agent, silence),
            harvests=harvests,
            visible=[each for each in harvests if actor.may(Privilege.VIEW_RECORDS, over=each)],
            movable=sum(map(draining.is_movable, harvests)),
            situation_of=partial(situation_of, session, silence=silence),
            charts=chart(points, span, (*THROUGHPUT, *MACHINE), zone, parameters(session)),
        )


@routes.get("/agents/{agent_id:int}/alerts")
def alerts(visit: Visit, agent_id: int) -> Reply:
    with visit.reading() as session:
        agent = get_agent(session, visit.actor, agent_id)
        return visit.page("agents/alerts.html", agent=agent, alerts=alerts_of(session, visit.actor, agent))


@routes.get("/agents/{agent_id:int}/history")
def history(visit: Visit, agent_id: int) -> Reply:
    with visit.reading() as session:
        agent = get_agent(session, visit.actor, agent_id)
        return visit.page("agents/history.html", agent=agent, entries=changes_to(session, agent))
