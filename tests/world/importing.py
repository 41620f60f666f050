from uuid import uuid4

from core_server.bulk.models import BulkAction
from core_server.bulk.running import work_on
from core_server.bulk.services import Chosen, begin_run
from core_server.importing.services import keep_upload
from core_server.spreadsheets import csv_bytes


def add(library, name):
    rows = [[f"{name} anew", "https://imported.example.org/", name], [name, name, name]]
    library.do(keep_upload, name, csv_bytes(["name", "seeds", name], rows))
    # An approved target cannot be nominated, so the outcome names it.
    run = library.do(begin_run, uuid4(), BulkAction.NOMINATE, Chosen([1]), {})
    work_on(library.database, run.id, 60)
