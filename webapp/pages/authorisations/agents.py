"""Authorising agents."""

from core_server.accounts.services import user_of
from core_server.audit.services import history_of
from core_server.authorisations import agents
from core_server.authorisations.filters import STANDINGS, PermissionFilter
from core_server.authorisations.services import list_permissions
from core_server.authority import InAgency, Privilege
from webapp.forms import form_page, showing_errors
from webapp.pages.authorisations.forms import AgentForm
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()
LIST = "/authorising-agents"
HOME = f"{LIST}/{{authorising_agent_id:int}}"


@routes.get(LIST)
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        page = agents.list_agents(
            session, visit.actor, words=visit.query.words("q"), page=visit.query.number("page", 1)
        )
        return visit.page("authorisations/agents.html", page=page)


@routes.form(f"{LIST}/new")
def new(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency_id = user_of(session, visit.actor).agency_id
    visit.actor.require(Privilege.CREATE_AUTHORISATION, over=InAgency(agency_id))
    form = AgentForm(visit.submitted)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            agent = agents.create_agent(session, visit.actor, agency_id, form.values())
            return Redirect(f"{LIST}/{agent.id}", "The authorising agent is saved.")
    return form_page(visit, form, "New authorising agent", [("Authorising agents", LIST)])


@routes.get(HOME)
def show(visit: Visit, authorising_agent_id: int) -> Reply:
    with visit.reading() as session:
        agent = agents.get_agent(session, visit.actor, authorising_agent_id)
        page = list_permissions(
            session, visit.actor, PermissionFilter(agent_id=agent.id), visit.query.number("page", 1)
        )
        history = history_of(session, visit.actor, agent)
        return visit.page(
            "authorisations/agent.html", agent=agent, page=page, history=history, standings=STANDINGS
        )


@routes.form(f"{HOME}/edit")
def edit(visit: Visit, authorising_agent_id: int) -> Reply:
    home = f"{LIST}/{authorising_agent_id}"
    with visit.reading() as session:
        agent = agents.get_agent(session, visit.actor, authorising_agent_id, Privilege.MODIFY_AUTHORISATION)
        form = AgentForm(visit.submitted, obj=agent)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            agents.change_agent(
                session, visit.actor, authorising_agent_id, form.values(), revision=form.edited
            )
            return Redirect(home, "The authorising agent is saved.")
    return form_page(
        visit, form, "Edit the authorising agent", [("Authorising agents", LIST), (agent.name, home)]
    )


@routes.post(f"{HOME}/delete")
def delete(visit: Visit, authorising_agent_id: int) -> Reply:
    with visit.writing() as session:
        agents.delete_agent(session, visit.actor, authorising_agent_id)
    return Redirect(LIST, "The authorising agent is deleted.")
