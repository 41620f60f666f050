"""Adding, changing and removing a workflow's steps."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from sqlalchemy import select
from sqlalchemy.orm import Session
from wtforms import BooleanField, RadioField, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired

from core_server.accounts.models import Role
from core_server.authority import Privilege
from core_server.workflow.kinds import KINDS, Use
from core_server.workflow_plans import services
from core_server.workflow_plans.models import Workflow
from core_server.workflow_plans.plans import DEPOSIT, REVIEW, Doer, Entry, built_in
from core_server.workflow_runs.installed import installed
from harvestry_common.errors import Invalid
from webapp.forms import Checkboxes, RecordForm, form_page, options, showing_errors
from webapp.rendering import step_title
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

_TITLES = {
    Doer.BUILT_IN: "Add a built-in step",
    Doer.INSTALLED: "Add an installed robot",
    Doer.OUTSIDE: "Add a step for an outside robot",
    Doer.SIGN_OFF: "Add a sign-off",
}
_DECISIONS = {REVIEW: "The result is endorsed.", DEPOSIT: "The archive holds it."}


class StepForm(RecordForm):
    """The service judges the choices, and says what is wrong with one."""

    name = StringField(
        "Name", [InputRequired()], description="Letters, digits and hyphens, such as virus-scan."
    )
    signers = SelectField("Who signs", validate_choice=False)
    instructions = TextAreaField(
        "Instructions", description="For whoever does the step.", render_kw={"rows": 3}
    )
    after = Checkboxes(
        "It waits for",
        validate_choice=False,
        description="With none ticked, it can begin as soon as the result is checked.",
    )
    before_archiving = BooleanField(
        "It must be done before archiving", description="However archiving is asked for, the deposit waits."
    )

    sections: ClassVar[Mapping[str, Sequence[str]]] = {
        "What it is": ("name", "signers", "instructions"),
        "When it is done": ("after", "before_archiving"),
    }


class ChoosingForm(StepForm):
    name = RadioField("Step", [InputRequired("Choose a step.")], validate_choice=False)  # type: ignore[assignment]


def _form(visit: Visit, session: Session, workflow: Workflow, doer: Doer, entry: Entry | None) -> StepForm:
    listed = doer in (Doer.BUILT_IN, Doer.INSTALLED)
    given: dict[str, Any] = entry.as_dict() if entry else {"before_archiving": doer is not Doer.BUILT_IN}
    given["signers"] = entry and (entry.privilege or str(entry.role_id))
    form = (ChoosingForm if listed else StepForm)(visit.submitted, revision=workflow.revision, **given)
    names = [each.name for each in workflow.entries]
    if entry:
        del form["name"]
    elif isinstance(form, ChoosingForm):
        offered = installed() if doer is Doer.INSTALLED else _built_in_offered()
        form.name.choices = options(
            {name: f"{_title(name)}: {it}" for name, it in offered.items() if name not in names}
        )
    if listed:
        del form["instructions"]
    if doer is Doer.SIGN_OFF:
        roles = session.scalars(select(Role).where(Role.agency_id == workflow.agency_id).order_by(Role.name))
        form.signers.choices = options(
            {"": "Choose…"}
            | {role.id: f"The role {role}" for role in roles}
            | {each: f"The privilege “{each.label}”" for each in Privilege}
        )
    else:
        del form["signers"]
    awaitable = [each for each in built_in(Use.AWAITED) if each not in ("receive", "index", "check")] + names
    form.after.choices = options(
        {name: _awaited(name) for name in awaitable if not (entry and name == entry.name)}
    )
    return form


def _title(name: str) -> str:
    return step_title(name) if name in KINDS else name


def _awaited(name: str) -> str:
    return f"{_title(name)}: {_DECISIONS.get(name, KINDS[name].does)}" if name in KINDS else name


def _built_in_offered() -> dict[str, str]:
    anyway = [
        each for each in built_in(Use.AWAITED) if each not in (*_DECISIONS, "receive", "index", "check")
    ]
    return {name: KINDS[name].does for name in built_in(Use.CALLED)} | {
        name: f"{KINDS[name].does} Done anyway; archiving will wait for it." for name in anyway
    }


def _entry_in(form: StepForm, doer: Doer, old: Entry | None) -> Entry:
    values = form.values()
    name, signers = old.name if old else values["name"], values.get("signers") or ""
    is_role = signers.isdecimal() and len(signers) < 10
    return Entry(
        name=name,
        doer=doer,
        after=tuple(dict.fromkeys(values["after"] or ())),
        before_archiving=values["before_archiving"] or name in built_in(Use.AWAITED),
        instructions=values.get("instructions") or "",
        privilege="" if is_role else signers,
        role_id=int(signers) if is_role else 0,
    )


def _step_page(visit: Visit, workflow_id: int, name: str) -> Reply:
    with visit.reading() as session:
        workflow = services.get_workflow(session, visit.actor, workflow_id)
        old = services.entry_named(workflow, name) if name else None
        if (kind := visit.query.get("doer", Doer.OUTSIDE.value)) not in list(Doer):
            raise Invalid("Go back to the workflow, and choose a kind of step to add.")
        doer = old.doer if old else Doer(kind)
        form, home = _form(visit, session, workflow, doer, old), f"/workflows/{workflow_id}"
    if visit.submitted and form.validate():
        entry, robots = _entry_in(form, doer, old), installed()
        with showing_errors(form), visit.writing() as session:
            services.save_step(
                session,
                visit.actor,
                workflow_id,
                entry,
                is_new=not old,
                installed=robots,
                revision=form.edited,
            )
            return Redirect(home, "The step is saved. Results under way keep the steps that they have.")
    return form_page(visit, form, f"The step “{name}”" if old else _TITLES[doer], [(workflow.name, home)])


@routes.form("/workflows/{workflow_id:int}/new-step")
def add(visit: Visit, workflow_id: int) -> Reply:
    return _step_page(visit, workflow_id, "")


@routes.form("/workflows/{workflow_id:int}/steps/{step}")
def edit(visit: Visit, workflow_id: int, step: str) -> Reply:
    return _step_page(visit, workflow_id, step)


@routes.post("/workflows/{workflow_id:int}/steps/{step}/remove")
def remove(visit: Visit, workflow_id: int, step: str) -> Reply:
    with visit.writing() as session:
        services.remove_step(session, visit.actor, workflow_id, step)
    return Redirect(f"/workflows/{workflow_id}", "The step is removed. Results under way keep it.")
