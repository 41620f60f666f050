"""Files of targets for tests, and short ways to import them."""

import io

from openpyxl import Workbook

from core_server.importing.previews import preview_table
from core_server.importing.services import import_table
from core_server.importing.tables import read_table


def workbook(*rows, change=lambda sheet: None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def sites(count):
    return [(f"Site {number}", f"https://site{number}.example.org/") for number in range(count)]


def _table(content, mapping):
    return read_table(content.encode() if isinstance(content, str) else content, mapping or {})


def previewed(library, content, *, by=None, mapping=None, **defaults):
    with library.database.reading() as session:
        return preview_table(session, by or library.admin, _table(content, mapping), defaults)


def imported(library, content, *, by=None, mapping=None, **defaults):
    return import_table(
        library.database, by or library.admin, _table(content, mapping), defaults, "sites.csv"
    )
