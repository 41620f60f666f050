from wtforms import FileField, Form, RadioField, StringField, TextAreaField

from core_server.importing.sheets import MAX_BYTES, MAX_ROWS
from core_server.repairs.models import IfPresent
from harvestry_common import wording
from webapp.forms import options
from webapp.reading_forms import MAX_UPLOAD_BYTES

_PLAIN = {"spellcheck": "false", "autocapitalize": "none"}


def _if_present() -> RadioField:
    return RadioField(
        "If the URL is there already",
        choices=options({IfPresent.REPLACE: "Replace its capture", IfPresent.KEEP: "Keep both captures"}),
        default=IfPresent.REPLACE.value,
        description="A capture that failed is replaced in either case.",
    )


class PruneForm(Form):
    url = StringField("URL", render_kw=_PLAIN)
    subtree = StringField("Folder, with all below it", render_kw=_PLAIN)
    host = StringField("Host", render_kw=_PLAIN)
    media_type = StringField("Type", render_kw={**_PLAIN, "placeholder": "video/*"})
    status = StringField("Status", render_kw={**_PLAIN, "placeholder": "404 or 5xx"})


class FetchForm(Form):
    url = TextAreaField("URLs, one to a line", id="fetch-url", render_kw={**_PLAIN, "rows": 4})
    if_present = _if_present()


class ImportForm(Form):
    url = StringField("URL", description="Where the file belongs on the site.", render_kw=_PLAIN)
    file = FileField("File", description=f"Of up to {wording.size(MAX_UPLOAD_BYTES)}.")
    media_type = StringField("Type", description="Leave it empty to go by the file's name.", render_kw=_PLAIN)
    dated = StringField(
        "Date of the capture",
        description="Such as 2024-05-01 12:00, in your agency's time zone. Leave it empty for now.",
    )
    if_present = _if_present()


class SheetForm(Form):
    file = FileField(
        "Spreadsheet",
        description=f"CSV or xlsx, of up to {MAX_ROWS:,} rows and {wording.size(MAX_BYTES)}. "
        "You see a preview before anything is staged.",
    )
