"""The pages that benchmark_pages.py visits, and how often."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, timedelta

from large_library import Sizes
from large_library_rows import WORDS

from core_server.authority import Actor, Privilege
from core_server.reports.catalogue import REPORTS


@dataclass(frozen=True)
class Errand:
    path: str
    """Its placeholders are those of `places`."""
    weight: float
    privilege: Privilege = Privilege.VIEW_RECORDS
    typed: Mapping[str, str] = field(default_factory=dict)
    """If there is any, the page's form is then sent with it."""

    @property
    def is_report(self) -> bool:
        return self.path.startswith("/reports/")


def places(actor: Actor, sizes: Sizes, chance: random.Random, today: date) -> dict[str, object]:
    """Records of the user's own agency, by the way that large_library_rows.py shares them out."""
    assert actor.agency_id
    remainder = 1 if actor.agency_id == 1 else actor.agency_id * 3 + 5

    def one_of(count: int, remainder: int = remainder) -> int:
        return chance.randrange(count // 20) * 20 + remainder

    return {
        "target": one_of(sizes.targets),
        "group": sizes.targets + one_of(sizes.groups),
        "permission": one_of(sizes.permissions),
        "harvest": one_of(sizes.run, (1 - remainder) % 20 or 20),
        "me": actor.user_id,
        "agency": actor.agency_id,
        "word": chance.choice(WORDS),
        "number": chance.randrange(1000, 9999),
        "deep": chance.randint(100, 200),
        "day": today - timedelta(chance.randrange(3650)),
        "today": today,
        "decade": today - timedelta(3653),
    }


_VIEWS = {
    "/": 8,
    "/tray": 6,
    "/tray/notifications": 2,
    "/targets": 5,
    "/targets?q={word}": 3,
    "/targets?q={word}+{number}": 2,
    "/targets?state=nominated": 2,
    "/targets?owner=me": 2,
    "/targets?sort=name": 1,
    "/targets?permission=none": 0.3,
    "/targets?page={deep}": 0.5,
    "/targets/{target}": 7,
    "/targets/{target}/description": 1,
    "/targets/{target}/seeds": 2,
    "/targets/{target}/schedules": 2,
    "/targets/{target}/harvests": 3,
    "/targets/{target}/groups": 0.5,
    "/targets/{target}/annotations": 1,
    "/targets/{target}/history": 1,
    "/groups": 1,
    "/groups/{group}": 1,
    "/groups/{group}/members": 1,
    "/harvests": 5,
    "/harvests?q={word}": 1,
    "/harvests?q={word}+{number}": 1,
    "/harvests?state=harvested": 3,
    "/harvests?state=scheduled": 1,
    "/harvests?state=troubled": 1,
    "/harvests?owner={me}": 1,
    "/harvests?flag={agency}": 0.5,
    "/harvests?from={day}&to={today}": 0.5,
    "/harvests?page={deep}": 0.5,
    "/harvests/{harvest}": 7,
    "/harvests/{harvest}/history": 1,
    "/harvests/{harvest}/annotations": 1,
    "/queue": 3,
    "/calendar": 2,
    "/authorisations": 2,
    "/authorisations?q={word}": 1,
    "/authorisations?page={deep}": 0.3,
    "/authorisations/{permission}": 2,
    "/permissions": 1,
    "/permissions/{permission}": 2,
    "/permissions/{permission}/seeds": 0.5,
    "/authorising-agents": 1,
    "/authorising-agents?q={word}": 0.5,
    "/letters": 0.5,
    "/help/start": 0.5,
}
_NOTE = {"note": "Looked at the site again, and nothing has changed."}
_FIXED = (
    *(Errand(path, weight) for path, weight in _VIEWS.items()),
    Errand("/reports", 1, Privilege.VIEW_REPORTS),
    Errand("/users", 0.5, Privilege.MANAGE_USERS),
    Errand("/profiles", 0.5, Privilege.MANAGE_PROFILES),
    Errand("/targets/new", 2, Privilege.CREATE_TARGET),
    Errand("/authorisations/new", 1, Privilege.CREATE_AUTHORISATION),
    Errand("/targets/{target}/annotations/new", 1.5, Privilege.ANNOTATE, _NOTE),
    Errand("/harvests/{harvest}/annotations/new", 1, Privilege.ANNOTATE, _NOTE),
    Errand("/targets/{target}/edit", 3, Privilege.APPROVE_TARGET, {"reference": "REF-{number}"}),
    Errand(
        "/authorisations/{permission}/edit", 1, Privilege.MODIFY_AUTHORISATION, {"order_number": "{number}"}
    ),
)
_REPORTS = (
    *(Errand(each.path, 0.2, Privilege.VIEW_REPORTS) for each in REPORTS.values()),
    *(
        Errand(f"{each.path}?start={{decade}}&end={{today}}", 0.05, Privilege.VIEW_REPORTS)
        for each in REPORTS.values()
        if each.has_period
    ),
    Errand("/reports/monthly-statistics/xlsx", 0.1, Privilege.VIEW_REPORTS),
    Errand("/reports/crawler-activity/csv", 0.1, Privilege.VIEW_REPORTS),
)
ERRANDS = (*_FIXED, *_REPORTS)


def rounds(actors: list[Actor], length: int, chance: random.Random) -> list[list[Errand]]:
    """What each user does in turn. Every errand is in the first part of someone's round, if there is room."""
    drawn = []
    for actor in actors:
        allowed = [each for each in ERRANDS if actor.may(each.privilege)]
        drawn.append(chance.choices(allowed, [each.weight for each in allowed], k=length))
    early = max(length * 2 // 3, 1)
    free = [(user, place) for user in range(len(actors)) for place in range(early)]
    chance.shuffle(free)
    for errand in ERRANDS:
        if slot := next((each for each in free if actors[each[0]].may(errand.privilege)), None):
            free.remove(slot)
            drawn[slot[0]][slot[1]] = errand
    return drawn
