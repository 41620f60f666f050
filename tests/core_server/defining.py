"""Short ways to define workflows, and to take their robots' turns."""

from core_server.archiving.services import submit
from core_server.intray.tray import Pile, list_tasks
from core_server.review.services import endorse
from core_server.workflow.steps import steps_of
from core_server.workflow_plans import services
from core_server.workflow_plans.plans import Doer, Entry
from core_server.workflow_runs.sign_offs import offer_next


def outside(name, *after, gates=True):
    return Entry(name=name, doer=Doer.OUTSIDE, after=after, before_archiving=gates)


def sign_off(name, *after, role_id=0):
    who = {"role_id": role_id} if role_id else {"privilege": "archive_harvest"}
    return Entry(name=name, doer=Doer.SIGN_OFF, after=after, before_archiving=True, **who)


def built_in(name, *after, gates=False):
    return Entry(name=name, doer=Doer.BUILT_IN, after=after, before_archiving=gates)


def define(library, *entries, name="standard", default=True):
    workflow = library.do(services.create_workflow, 1, name).id
    for entry in entries:
        library.do(services.save_step, workflow, entry, installed=[entry.name])
    library.do(services.change_workflow, workflow, "", default)
    return workflow


def submitted(library, *seeds):
    harvest = library.harvested(*seeds)
    library.do(endorse, harvest, 1, "")
    library.do(submit, harvest)
    return harvest


def result_of(library, harvest, number=1):
    return library.look(harvest, lambda it: it.results[number - 1].id)


def steps(library, harvest, number=1):
    """The latest of each name."""
    with library.database.reading() as session:
        return {each.plain_name: each for each in steps_of(session, [result_of(library, harvest, number)])}


def tray(library, actor=None):
    while offer_next(library.database):
        pass
    with library.database.reading() as session:
        return [each.title for each in list_tasks(session, actor or library.admin, Pile.UNCLAIMED).rows]
