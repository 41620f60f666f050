"""Replay's own pages. Their style and script are inline, so that no route but a grant's need serve them."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from digital_asset_store.catalogue import Capture
from digital_asset_store.replay.addresses import Address, Mode, as_browsers_write, moment

# Without allow-same-origin a page would send no Referer, and the banner could not follow it. The origin
# that it keeps is replay's, which has no cookies and nothing of the curators'.
SANDBOX = "allow-scripts allow-same-origin allow-forms allow-modals allow-downloads"

_STYLE, _SCRIPT, _OFFER = (
    (files(__package__) / "templates" / name).read_text("utf-8")
    for name in ("replay.css", "banner.js", "offer.js")
)
STYLE_HASH, SCRIPT_HASH, OFFER_HASH = (
    f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
    for source in (_STYLE, _SCRIPT, _OFFER)
)

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    style=Markup(_STYLE), script=Markup(_SCRIPT), offer_script=Markup(_OFFER), sandbox=SANDBOX
)


def _frame_name(mount: str) -> str:
    """Captures must send a Referer, so their addresses show in the history of any frame of the same name."""
    return f"capture-{hashlib.sha256(mount.encode()).hexdigest()[:20]}"


_templates.filters["frame_name"] = _frame_name


def render(name: str, **values: Any) -> bytes:
    return _templates.get_template(f"{name}.html").render(values).encode()


def describe(capture: Capture, mount: str) -> dict[str, str]:
    """What the banner and the home page say about a capture, and where it is."""
    time, url = moment(capture.timestamp), as_browsers_write(capture.url)
    return {
        "url": capture.url,
        "date": f"{time.day} {time:%B %Y}",
        "time": f"{time:%H:%M:%S} UTC",
        "datetime": time.isoformat(),
        **{mode.name.lower(): str(Address(mount, capture.timestamp, mode, url)) for mode in Mode},
    }
