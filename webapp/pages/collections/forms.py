import base64
import re
from uuid import uuid4

from wtforms import BooleanField, FileField, HiddenField, StringField, TextAreaField

from core_server.collections.models import DESCRIPTION_LENGTH
from core_server.collections.services import DETAILS, MOST_IMAGE_BYTES, image_type
from harvestry_common import wording
from harvestry_common.errors import Invalid
from webapp.forms import RecordForm
from webapp.visit import Visit

_ABOUT = ["name", "description"]
_RIGHTS = ["rights_statement", "agreement_url"]


class DetailsForm(RecordForm):
    name = StringField("Name", default="", render_kw={"required": True, "maxlength": 200})
    description = TextAreaField(
        "Description",
        default="",
        description=f"For the collection's welcome page. Up to {DESCRIPTION_LENGTH:,} characters.",
        render_kw={"rows": 8},
    )
    rights_statement = TextAreaField(
        "Rights statement",
        default="",
        description="What readers should know of the whole collection. Each site's own rights apply too.",
        render_kw={"rows": 3},
    )
    agreement_url = StringField(
        "Link to an agreement", default="", description="The web address of any agreement that it rests on."
    )
    co_curators = TextAreaField(
        "Co-curators",
        default="",
        description="User names, one a line, of this agency or another. Their institutions become sponsors.",
        render_kw={"rows": 3},
    )
    image = FileField(
        "Image",
        description=f"PNG, JPEG, GIF or WebP, up to {wording.size(MOST_IMAGE_BYTES)}.",
        render_kw={"accept": "image/png,image/jpeg,image/gif,image/webp"},
    )
    alt_text = StringField("What the image shows", default="", description="For readers who cannot see it.")
    no_image = BooleanField("Remove the image")

    def details(self) -> dict[str, str]:
        return {name: self[name].data or "" for name in DETAILS}

    def usernames(self) -> list[str]:
        return re.findall(r"[^\s,;]+", self.co_curators.data or "")


class EditingForm(DetailsForm):
    curators_shown = HiddenField()
    """So that saving a stale form does not undo another's change to the co-curators."""

    sections = {  # noqa: RUF012
        "About": _ABOUT,
        "Curators": ["co_curators"],
        "Welcome page": ["image", "alt_text", "no_image"],
        "Rights": _RIGHTS,
    }


class CreatingForm(DetailsForm):
    """It goes back and forth between editing and review, and carries the image with it."""

    key = HiddenField(default=lambda: str(uuid4()))
    kept_image = HiddenField(default="")
    labels = TextAreaField(
        "Navigation labels",
        default="",
        description="The readers' menu, one label a line.",
        render_kw={"rows": 4},
    )

    sections = {  # noqa: RUF012
        "About": _ABOUT,
        "Curators": ["co_curators"],
        "Welcome page": ["labels", "image", "alt_text", "no_image"],
        "Rights": _RIGHTS,
    }

    def chosen_image(self, visit: Visit) -> bytes:
        if self.no_image.data:
            self.kept_image.data, self.no_image.data = "", False
        if upload := visit.form.uploads.get("image"):
            image_type(upload.content)
            self.kept_image.data = base64.b64encode(upload.content).decode()
        try:
            return base64.b64decode(self.kept_image.data or "", validate=True)
        except ValueError:
            self.kept_image.data = ""
            raise Invalid("The image was damaged on its way. Choose it again.", field="image") from None
