"""The do-not-harvest list and the slow-down list, which have the same pages."""

from functools import partial

from core_server import spreadsheets
from core_server.harvests.touched import touched_by
from core_server.importing.restrictions import export_table, read_entries
from core_server.restrictions import entries
from core_server.restrictions.editions import require_keeper
from core_server.restrictions.models import Kind
from harvestry_common.wording import counted
from webapp.forms import chosen_file, form_page, showing_errors
from webapp.pages.restrictions.forms import EntryForm, ImportForm, NewEntriesForm
from webapp.replies import Redirect, Reply, download
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

HOMES = {Kind.BAN: "/restrictions", Kind.SLOW_DOWN: "/restrictions/slow-downs"}
HELP = {Kind.BAN: "restrictions#do-not-harvest", Kind.SLOW_DOWN: "restrictions#slow-down"}
SOON = "Running harvests follow within a minute."


def _trail(kind: Kind) -> list[tuple[str, str]]:
    return [(kind.list_name.capitalize(), HOMES[kind])]


def listing(kind: Kind, visit: Visit) -> Reply:
    with visit.reading() as session:
        page = entries.list_entries(
            session, visit.actor, kind, words=visit.query.words("q"), page=visit.query.number("page", 1)
        )
        return visit.page(
            "restrictions/entries.html", kind=kind, home=HOMES[kind], page=page, help=HELP[kind]
        )


def new(kind: Kind, visit: Visit) -> Reply:
    require_keeper(visit.actor)
    form = NewEntriesForm(visit, kind, "patterns")
    if visit.submitted is None:
        form.patterns.data = visit.query.words("site")
    elif form.validate():
        with showing_errors(form), visit.writing() as session:
            lines = (form.patterns.data or "").splitlines()
            return _onward(kind, entries.add_entries(session, visit.actor, kind, lines, form.terms()))
    title = f"Add to the {kind.list_name}"
    return form_page(visit, form, title, _trail(kind), button="Add to the list", help=HELP[kind])


def import_file(kind: Kind, visit: Visit) -> Reply:
    require_keeper(visit.actor)
    form = ImportForm(visit, kind, "file")
    if visit.submitted is not None and form.validate():
        with showing_errors(form):
            drafts = read_entries(chosen_file(visit).content, kind, form.terms())
            with visit.writing() as session:
                return _onward(kind, entries.add_checked(session, visit.actor, kind, drafts))
    lead = "Sites that are listed already stay as they are. The fields under the file fill its empty cells."
    title = f"Import into the {kind.list_name}"
    return form_page(visit, form, title, _trail(kind), button="Import", lead=lead, help="restrictions#files")


def _onward(kind: Kind, added: entries.Added) -> Redirect:
    repeats = f" {counted(added.repeats, 'site')} had an entry already, which stays as it was."
    if not added.entries:
        return Redirect(HOMES[kind], f"Nothing was added.{repeats}")
    numbers = [each.id for each in added.entries]
    return Redirect(
        f"{HOMES[kind]}/effect?first={min(numbers)}&last={max(numbers)}",
        f"Added {counted(len(numbers), 'site')}.{repeats if added.repeats else ''} {SOON}",
    )


def effect(kind: Kind, visit: Visit) -> Reply:
    first, last = visit.query.number("first"), visit.query.number("last")
    with visit.reading() as session:
        chosen = entries.entries_between(session, visit.actor, kind, first, last)
        if not chosen:
            return Redirect(HOMES[kind], "Those sites are no longer on the list.")
        touched = touched_by(session, visit.actor, chosen)
        return visit.page(
            "restrictions/effect.html", kind=kind, trail=_trail(kind), entries=chosen, touched=touched
        )


def export(kind: Kind, visit: Visit) -> Reply:
    with visit.reading() as session:
        table = export_table(kind, entries.all_entries(session, visit.actor, kind))
    name = f"{kind.list_name.replace(' ', '-')}.csv"
    return download(spreadsheets.csv_bytes(*table), spreadsheets.CSV_TYPE, name)


def remove(kind: Kind, visit: Visit) -> Reply:
    require_keeper(visit.actor)
    if not (chosen := visit.form.numbers("selected")):
        return Redirect(visit.path_with_query(HOMES[kind]), "Nothing was ticked, so nothing is removed.")
    with visit.writing() as session:
        removed = entries.remove_entries(session, visit.actor, chosen)
    return Redirect(visit.path_with_query(HOMES[kind]), f"Removed {counted(removed, 'site')}. {SOON}")


for _kind, _home in HOMES.items():
    routes.get(_home)(partial(listing, _kind))
    routes.form(f"{_home}/new")(partial(new, _kind))
    routes.form(f"{_home}/import", takes_files=True)(partial(import_file, _kind))
    routes.get(f"{_home}/effect")(partial(effect, _kind))
    routes.get(f"{_home}/export")(partial(export, _kind))
    routes.post(f"{_home}/remove")(partial(remove, _kind))


@routes.form("/restrictions/{entry_id:int}")
def edit(visit: Visit, entry_id: int) -> Reply:
    with visit.reading() as session:
        entry = entries.get_entry(session, visit.actor, entry_id)
    form = EntryForm(visit, entry.kind, "pattern", entry)
    if visit.submitted and form.validate():
        with showing_errors(form), visit.writing() as session:
            pattern = form.pattern.data or ""
            entries.change_entry(
                session, visit.actor, entry_id, pattern=pattern, terms=form.terms(), revision=form.edited
            )
            return Redirect(HOMES[entry.kind], f"The entry is saved. {SOON}")
    return form_page(visit, form, "Edit the entry", _trail(entry.kind), help=HELP[entry.kind])
