"""The bundled guide: the Markdown files in webapp/guide."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise

from markdown_it import MarkdownIt
from markupsafe import Markup

from harvestry_common.errors import NotFound
from webapp.replies import Redirect, Reply
from webapp.routes import Routes
from webapp.visit import Visit

routes = Routes()

CHAPTERS = (
    "start",
    "authorisations",
    "rights",
    "complaints",
    "erasures",
    "letters",
    "targets",
    "checking",
    "importing",
    "groups",
    "domains",
    "schedules",
    "harvests",
    "scope",
    "watching",
    "importing-archives",
    "reviewing",
    "quality",
    "screenshots",
    "exploring",
    "searching",
    "repair",
    "patching",
    "viewers",
    "repeating",
    "collections",
    "readers",
    "preservation",
    "packages",
    "archives",
    "snapshots",
    "batch",
    "workflows",
    "profiles",
    "crawler-beans",
    "logins",
    "restrictions",
    "tray",
    "reports",
    "people",
    "system",
    "agents",
    "status",
    "bandwidth",
)


@dataclass(frozen=True)
class Chapter:
    title: str
    html: Markup


@cache
def guide() -> dict[str, Chapter]:
    folder = files("webapp") / "guide"
    return {name: _chapter((folder / f"{name}.md").read_text("utf-8")) for name in CHAPTERS}


def _chapter(source: str) -> Chapter:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = markdown.parse(source)
    for token, following in pairwise(tokens):
        if token.type == "heading_open":
            token.attrSet("id", re.sub(r"[^\w -]", "", following.content.lower()).replace(" ", "-"))
        for link in token.children or ():
            if link.type == "link_open":
                link.attrSet("href", re.sub(r"^([\w-]+)\.md", r"\1", str(link.attrGet("href"))))
    return Chapter(tokens[1].content, Markup(markdown.renderer.render(tokens, markdown.options, {})))


@routes.get("/help")
def contents(visit: Visit) -> Reply:
    return Redirect(f"/help/{CHAPTERS[0]}")


@routes.get("/help/{chapter}")
def chapter(visit: Visit, chapter: str) -> Reply:
    if chapter not in guide():
        raise NotFound("The guide has no such chapter.")
    return visit.page("help.html", chapters=guide(), shown=chapter)
