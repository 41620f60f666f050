"""Batch jobs: choosing a job and its files, and following a run."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any
from uuid import uuid4

from sqlalchemy.orm import Session
from wtforms import BooleanField, Form, HiddenField, SelectField, StringField

from core_server.audit.services import history_of
from core_server.authority import Actor, Privilege
from core_server.batch import outputs, services
from core_server.batch.choosing import Choice, measure
from core_server.batch.models import RunState
from harvestry_common.errors import Invalid
from webapp.forms import Day, key_in, options, showing_errors, status_of
from webapp.pages.harvests.frame import from_afar
from webapp.replies import Redirect, Reply, attached
from webapp.routes import Routes
from webapp.visit import Visit
from wsdl.batch import Argument, BatchOrder, InstalledJob

routes = Routes()

_PRESETS = ("harvests", "target", "group", "snapshot")
_BY_NAME = "Its number, or its name or a part of that."


class FilesForm(Form):
    key = HiddenField(default=lambda: str(uuid4()))
    harvests = StringField("Harvests", default="", description="Their numbers, such as 12, 15.")
    target = StringField("Target", default="", description=_BY_NAME)
    group = StringField("Group", default="", description=f"{_BY_NAME} Its members' harvests are included.")
    snapshot = StringField("Snapshot", default="", description=_BY_NAME)
    first_day = Day("Harvested from")
    last_day = Day("Harvested until")
    names = StringField("File names", default="", description="A part of the name, or a pattern: *.arc.gz")
    endorsed = BooleanField("Only what is endorsed, without pruned captures")


def _form_for(job: InstalledJob) -> type[FilesForm]:
    """A parameter's field has a prefix, as a plug-in may give it any name."""
    inputs: dict[str, Any] = {}
    for each in job.parameters:
        about: dict[str, Any] = {"default": each.default, "description": each.help}
        if each.choices:
            about["choices"] = options({choice: choice[:1].upper() + choice[1:] for choice in each.choices})
        inputs[f"set_{each.name}"] = (SelectField if each.choices else StringField)(each.label, **about)
    return type("JobForm", (FilesForm,), inputs)


@routes.get("/batch")
def runs(visit: Visit) -> Reply:
    jobs, trouble = from_afar(lambda: outputs.list_jobs(visit.core, visit.actor), None)
    presets = {name: visit.query.words(name) for name in _PRESETS}
    with visit.reading() as session:
        found = services.list_runs(session, visit.actor, visit.query.number("page", 1))
        return visit.page("batch/list.html", runs=found, jobs=jobs, trouble=trouble, presets=presets)


@routes.form("/batch/new")
def new_run(visit: Visit) -> Reply:
    visit.actor.require(Privilege.RUN_BATCH_JOBS)
    if not (name := visit.query.words("job")):
        return Redirect("/batch")
    job = outputs.get_job(visit.core, visit.actor, name)
    form = _form_for(job)(visit.submitted, data={each: visit.query.words(each) for each in _PRESETS})
    size = None
    if visit.submitted is not None and form.validate():
        typed: dict[str, Any] = {name: _tidied(value) for name, value in form.data.items()}
        choice = Choice(**{each.name: typed[each.name] for each in fields(Choice)})
        arguments = [Argument(each.name, typed[f"set_{each.name}"]) for each in job.parameters]
        order = BatchOrder(job.name, arguments, typed["names"])
        with showing_errors(form):
            size = measure(visit.core, visit.actor, order, choice)
            if size.is_empty:
                raise Invalid(services.NOTHING_CHOSEN)
            if "run" in visit.form:
                with visit.writing() as session:
                    run = services.start_run(
                        session, visit.actor, key_in(form.key.data), order, job.title, choice
                    )
                return Redirect(run.path)
    return visit.page("batch/new.html", status_of(form), form=form, job=job, size=size)


def _tidied(value: object) -> object:
    return "".join(filter(str.isprintable, value)).strip() if isinstance(value, str) else value


@routes.get("/batch/{run_id:int}")
def show(visit: Visit, run_id: int) -> Reply:
    core, actor, page = visit.core, visit.actor, visit.query.number("page", 1)
    with visit.reading() as session:
        run = services.get_run(session, actor, run_id)
        status, words = services.situation_of(session, run)
        session.refresh(run, ["owner"])
        history = history_of(session, actor, run)
    preview = failures = trouble = None
    if run.files_failed:
        failures, trouble = from_afar(lambda: outputs.list_failures(core, actor, run_id, page), None)
    if run.state is RunState.COMPLETED and not trouble:
        preview, trouble = from_afar(lambda: outputs.preview(core, actor, run_id), None)
    fetched = {"preview": preview, "failures": failures, "trouble": trouble}
    return visit.page("batch/run.html", run=run, status=status, words=words, history=history, **fetched)


@routes.get("/batch/{run_id:int}/output")
def download(visit: Visit, run_id: int) -> Reply:
    with visit.reading() as session:
        run = services.get_run(session, visit.actor, run_id)
    if run.state is not RunState.COMPLETED:
        return Redirect(run.path, saying="This run has no output until it has completed.")
    name, output = outputs.open_output(visit.core, visit.actor, run_id)
    return attached(name, output.size, output.content.blocks)


def _act(visit: Visit, service: Callable[[Session, Actor, int], None], run_id: int) -> None:
    with visit.writing() as session:
        service(session, visit.actor, run_id)


@routes.post("/batch/{run_id:int}/cancel")
def cancel(visit: Visit, run_id: int) -> Reply:
    _act(visit, services.cancel_run, run_id)
    return Redirect(f"/batch/{run_id}")


@routes.post("/batch/{run_id:int}/retry")
def retry(visit: Visit, run_id: int) -> Reply:
    _act(visit, services.run_again, run_id)
    return Redirect(f"/batch/{run_id}")


@routes.post("/batch/{run_id:int}/delete")
def delete(visit: Visit, run_id: int) -> Reply:
    _act(visit, services.delete_run, run_id)
    return Redirect("/batch", saying=f"Run {run_id} is deleted.")
