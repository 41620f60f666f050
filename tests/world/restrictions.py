"""An entry in each list, and a second trap list."""

from datetime import date

from core_server.restrictions.drafts import Terms
from core_server.restrictions.entries import add_entries
from core_server.restrictions.models import Kind
from core_server.restrictions.trap_lists import create_trap_list

ARGUMENTS = {"list_id": 2}


def add(library, name):
    terms = Terms(reason=name, dated=date(2031, 4, 25), seconds=2.5)
    library.do(add_entries, Kind.BAN, ["unpermitted.example"], terms)
    library.do(add_entries, Kind.SLOW_DOWN, ["*.collected.example"], terms)
    library.do(create_trap_list, name=name, description=name, lines=f"# {name}\n.*<img src=x id=planted>")
