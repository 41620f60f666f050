"""The rights of one URL, and the access rules."""

from wtforms import BooleanField, IntegerField, SelectField, StringField, TextAreaField
from wtforms.validators import InputRequired, Optional

from core_server.audit.services import history_of
from core_server.authority import Privilege
from core_server.rights import clearing, rules
from core_server.rights.models import LEVELS, VenueKind
from core_server.rights.statements import dossier_of
from core_server.rights.takedowns import enforcement
from core_server.rights.venues import venues_of
from harvestry_common.errors import Invalid
from webapp.agency_choice import choose_agency, in_agency
from webapp.forms import Day, RecordForm, form_page, options, records, showing_errors
from webapp.pages.authorisations.forms import PATTERN_HELP
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit
from wsdl.access import Level

routes = Routes()


class SiteForm(RecordForm):
    site = StringField("Site or address", [InputRequired()], description=PATTERN_HELP)
    one_url = BooleanField("This address alone", description="One page or file, however its URL is spelt.")


class RuleForm(SiteForm):
    level = SelectField(
        "Who may read it",
        choices=options({each: LEVELS[each] for each in rules.CHOICES}),
        default=Level.INSTITUTION.value,
        description="Where several rules apply, the strictest wins. Public lifts none of the others.",
    )
    venue_id = SelectField("Which reading room", coerce=int, default=0)
    readers = IntegerField("Readers at once", [Optional()], description="If their number is limited.")
    opens_on = Day("Open from", description="The day that the rule ends. An embargo needs one.")
    note = TextAreaField("Note", description="For curators only.")

    def offer_rooms(self, visit: Visit, agency_id: int) -> None:
        with visit.reading() as session:
            venues = venues_of(session, visit.actor, agency_id)
        rooms = [each for each in venues if each.kind is VenueKind.READING_ROOM]
        self.venue_id.choices = records(rooms, "Any of the agency's")


class NoticeForm(RecordForm):
    day = Day("Notified on", [InputRequired()])
    how = TextAreaField("How", [InputRequired()], description="Such as the address that you wrote to.")


@routes.get("/rights")
def overview(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.VIEW_RECORDS)
        dossier, trouble = None, ""
        try:
            if typed := visit.query.words("url"):
                dossier = dossier_of(session, visit.actor, agency.id, typed)
        except Invalid as error:
            trouble = str(error)
        return visit.page(
            "rights/overview.html",
            agency=agency,
            dossier=dossier,
            trouble=trouble,
            levels=LEVELS,
            state=enforcement(session),
        )


@routes.get("/rights/rules")
def listing(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.VIEW_RECORDS)
        page = rules.list_rules(
            session, visit.actor, agency.id, visit.query.words("q"), visit.query.number("page")
        )
        kinds = {each.kind for each in venues_of(session, visit.actor, agency.id)}
        lacking = {
            Level.INSTITUTION: "" if kinds else "network",
            Level.READING_ROOM: "" if VenueKind.READING_ROOM in kinds else "reading room",
        }
        return visit.page("rights/rules.html", agency=agency, page=page, levels=LEVELS, lacking=lacking)


@routes.form("/rights/rules/new")
def new(visit: Visit) -> Reply:
    with visit.reading() as session:
        agency = choose_agency(visit, session, Privilege.MANAGE_ACCESS)
    site = visit.query.words("site")
    form = RuleForm(visit.submitted, site=site, one_url=bool(site) and not visit.submitted)
    home = in_agency(visit, "/rights/rules", agency.id)
    form.offer_rooms(visit, agency.id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            rules.create_rule(session, visit.actor, agency.id, **form.values())
            return Redirect(home, "The rule is added.")
    return form_page(visit, form, "New access rule", [("Access rules", home)], lead=f"For {agency.name}.")


@routes.form("/rights/rules/{rule_id:int}")
def edit(visit: Visit, rule_id: int) -> Reply:
    with visit.reading() as session:
        rule = rules.get_rule(session, visit.actor, rule_id)
    form, home = RuleForm(visit.submitted, obj=rule), in_agency(visit, "/rights/rules", rule.agency_id)
    form.venue_id.data = form.venue_id.data or 0
    if not visit.submitted:
        form.readers.data = rule.readers or None
    form.offer_rooms(visit, rule.agency_id)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            rules.change_rule(session, visit.actor, rule_id, **form.values(), revision=form.edited)
            return Redirect(home, "The rule is saved.")
    return form_page(visit, form, "Edit the access rule", [("Access rules", home)])


@routes.get("/rights/rules/{rule_id:int}/history")
def history(visit: Visit, rule_id: int) -> Reply:
    with visit.reading() as session:
        rule = rules.get_rule(session, visit.actor, rule_id)
        trail = [("Access rules", in_agency(visit, "/rights/rules", rule.agency_id))]
        entries = history_of(session, visit.actor, rule)
        return visit.page("system/history.html", record=rule, trail=trail, history=entries)


@routes.post("/rights/rules/{rule_id:int}/delete")
def delete(visit: Visit, rule_id: int) -> Reply:
    with visit.writing() as session:
        agency_id = rules.get_rule(session, visit.actor, rule_id).agency_id
        rules.delete_rule(session, visit.actor, rule_id)
    return Redirect(in_agency(visit, "/rights/rules", agency_id), "The rule is deleted.")


@routes.form("/rights/permissions/{permission_id:int}/notified")
def notified(visit: Visit, permission_id: int) -> Reply:
    with visit.reading() as session:
        permission = clearing.permission_to_notify(session, visit.actor, permission_id)
        name, agent = str(permission), permission.authorising_agent
        form = NoticeForm(visit.submitted, day=permission.authorisation.agency.today)
    home = f"/permissions/{permission_id}"
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            clearing.record_notice(session, visit.actor, permission_id, form.day.data, form.how.data or "")
            return Redirect(home, "The notice is recorded.")
    lead = f"Tell {agent}{f' ({agent.email})' if agent.email else ''} that their site is being collected."
    return form_page(visit, form, "Notify the owner", [(name, home)], button="Record it", lead=lead)
