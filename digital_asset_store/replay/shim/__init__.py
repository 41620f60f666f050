"""The script that runs first in every archived page, put together from the files beside this one."""

import hashlib
import json
from importlib.resources import files

from harvestry_common.links.html import URL_ATTRIBUTES, Role

LONGEST_SCRIPT = 3 * 1024 * 1024
"""In bytes, of the code that a page may send to be rewritten."""


def _parts(*names: str) -> str:
    return "\n".join((files(__package__) / f"{name}.js").read_text("utf-8") for name in names)


_ATTRIBUTES = {
    tag: {
        name: "set" if role is Role.SRCSET else "url" for name, role in roles.items() if name[:5] != "data-"
    }
    for tag, roles in {**URL_ATTRIBUTES, "base": {"href": Role.LINK}}.items()
}

# One function, so that it can hand its own text to workers and blank frames.
SOURCE = f"""(function install(given) {{
"use strict";
// Old pages have globals of their own by these names.
const {{ self, Blob, Event, Node, Proxy, RegExp, addEventListener, dispatchEvent }} = globalThis;
// A frame's first page may take over the window of the blank one before it.
if (self.__harvestry) return self.__harvestry.watch();
{_parts("addresses", "location", "requests")}
if (isWorker) return;
{_parts("markup", "frames", "storage")}
}})(((tag) => {{
const source = tag.src, {{ origin, pathname }} = new URL(source);
const address = location.protocol === "about:" ? document.baseURI : location.href;
tag.remove();
return {{ source, origin, address, mount: pathname.replace(/\\/[^/]*$/, ""),
  longestScript: {LONGEST_SCRIPT}, attributes: {json.dumps(_ATTRIBUTES)} }};
}})(document.currentScript));
""".encode()

PATH = f"/harvestry-shim-{hashlib.sha256(SOURCE).hexdigest()[:10]}.js"
