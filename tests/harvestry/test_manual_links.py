"""The manual's links lead somewhere, and the README leads to every page."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = [README, *(ROOT / "docs").rglob("*.md"), *(ROOT / "webapp/guide").glob("*.md")]
SOURCES = ["conf", "examples", "scripts", *(each.parent.name for each in ROOT.glob("*/__init__.py"))]


@cache
def prose(page):
    return re.sub("```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall("^#+ (.+)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_exists():
    broken = [
        f"{page.relative_to(ROOT)}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert broken == []


def test_every_page_is_reached_from_the_readme():
    reached, waiting = set(), [README]
    while waiting:
        reached.add(page := waiting.pop())
        waiting += {target for target, _ in links(page) if target in PAGES} - reached

    assert set(PAGES) - reached == set()


def test_every_page_that_the_source_names_exists():
    named = {
        (path.decode(), file.relative_to(ROOT))
        for folder in SOURCES
        if folder != "tests"
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
        for path in re.findall(rb"\bdocs/[\w/-]+\.md", file.read_bytes())
    }

    assert named
    assert [(path, file) for path, file in named if not (ROOT / path).exists()] == []
