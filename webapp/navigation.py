"""The site's sections and their pages, with who is offered each and where the guide explains it."""

from dataclasses import dataclass

from core_server.authority import Actor, Privilege


@dataclass(frozen=True)
class Place:
    label: str
    path: str
    guide: str
    privilege: Privilege = Privilege.VIEW_RECORDS
    everywhere: bool = False

    def is_open_to(self, actor: Actor) -> bool:
        return actor.may_everywhere(self.privilege) if self.everywhere else actor.may(self.privilege)

    def holds(self, path: str) -> bool:
        return path == self.path or path.startswith(f"{self.path.rstrip('/') or '/'}/")


SECTIONS = {
    "Dashboard": [Place("Dashboard", "/", "start")],
    "Targets": [
        Place("Targets", "/targets", "targets"),
        Place("Groups", "/groups", "groups"),
        Place("Domains", "/domains", "domains"),
        Place("Seed problems", "/targets/checks", "checking"),
        Place("Is it listed?", "/listed", "restrictions"),
        Place("Import", "/imports", "importing", Privilege.CREATE_TARGET),
    ],
    "Harvests": [
        Place("Harvests", "/harvests", "harvests"),
        Place("Search", "/search", "searching"),
        Place("Queue", "/queue", "schedules"),
        Place("Calendar", "/calendar", "schedules"),
        Place("Snapshots", "/snapshots", "snapshots"),
        Place("Import archives", "/accessions", "importing-archives", Privilege.IMPORT_HARVESTS),
    ],
    "Collections": [Place("Collections", "/collections", "collections")],
    "Authorisations": [
        Place("Authorisations", "/authorisations", "authorisations"),
        Place("Permissions", "/permissions", "authorisations"),
        Place("Authorising agents", "/authorising-agents", "authorisations"),
        Place("Rights", "/rights", "rights"),
        Place("Complaints", "/complaints", "complaints"),
        Place("Erasures", "/erasures/", "erasures"),
        Place("Letters", "/letters", "letters"),
    ],
    "Preservation": [
        Place(
            "Preservation", "/preservation", "preservation", Privilege.MANAGE_PRESERVATION, everywhere=True
        ),
        Place("Batch jobs", "/batch", "batch", Privilege.RUN_BATCH_JOBS),
        Place(
            "Outside archives",
            "/outside-archives",
            "archives",
            Privilege.MANAGE_PRESERVATION,
            everywhere=True,
        ),
        Place("Board", "/board", "workflows", Privilege.MANAGE_WORKFLOWS),
        Place("Workflows", "/workflows", "workflows", Privilege.MANAGE_WORKFLOWS),
    ],
    "Reports": [Place("Reports", "/reports", "reports", Privilege.VIEW_REPORTS)],
    "Settings": [
        Place("Users", "/users", "people", Privilege.MANAGE_USERS),
        Place("Roles", "/roles", "people", Privilege.MANAGE_ROLES),
        Place("Agencies", "/agencies", "people", Privilege.MANAGE_AGENCIES),
        Place("Ownership", "/ownership", "people", Privilege.TAKE_OWNERSHIP),
        Place("Profiles", "/profiles", "profiles", Privilege.MANAGE_PROFILES),
        Place("Templates", "/templates", "letters", Privilege.MANAGE_TEMPLATES),
        Place("Reasons", "/reasons", "system", Privilege.MANAGE_REASONS),
        Place("Flags", "/flags", "system", Privilege.MANAGE_FLAGS),
        Place("Indicators", "/indicators", "quality", Privilege.MANAGE_INDICATORS),
        Place(
            "Restrictions", "/restrictions", "restrictions", Privilege.MANAGE_RESTRICTIONS, everywhere=True
        ),
        Place("Parameters", "/parameters", "system", Privilege.CONFIGURE_PARAMETERS, everywhere=True),
        Place("Outbox", "/outbox", "tray", Privilege.CONFIGURE_PARAMETERS, everywhere=True),
        Place("Status", "/status", "status", Privilege.CONFIGURE_PARAMETERS, everywhere=True),
        Place("Agents", "/agents", "agents", Privilege.MANAGE_AGENTS, everywhere=True),
        Place("Bandwidth", "/bandwidth", "bandwidth", Privilege.MANAGE_AGENTS, everywhere=True),
    ],
}
_UNLISTED = [Place("In tray", "/tray", "tray"), Place("Your account", "/account", "people")]


def sections_for(actor: Actor) -> dict[str, list[Place]]:
    offered = {name: [each for each in places if each.is_open_to(actor)] for name, places in SECTIONS.items()}
    return {name: places for name, places in offered.items() if places}


def place_of(path: str) -> Place | None:
    places = (*(each for places in SECTIONS.values() for each in places), *_UNLISTED)
    return max((each for each in places if each.holds(path)), key=lambda each: len(each.path), default=None)
