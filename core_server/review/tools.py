"""Other packages' review tools: what one must be, and how it is run. See docs/interfaces/plug-ins.md."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from itertools import islice
from typing import Protocol, TypeVar

from core_server.review.api import Review
from core_server.review.plug_ins import in_own_thread
from harvestry_common.errors import Busy, HarvestryError, Invalid, NotFound

GROUP = "harvestry.review_tools"
MOST_PARTS = 50
MOST_ROWS = 1000
MOST_COLUMNS = 20
LONGEST_TEXT = 8000
MOST_AT_ONCE = 4
PATIENCE = 30.0

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass(frozen=True)
class PageLink:
    """A cell that opens a URL of the result on the review screen."""

    url: str


@dataclass(frozen=True)
class Table:
    caption: str
    headings: Sequence[str]
    rows: Iterable[Sequence[str | int | float | PageLink]]


@dataclass(frozen=True)
class Button:
    """Pressing it calls the tool's `act` with these values."""

    label: str
    values: Mapping[str, str] = field(default_factory=dict)


Part = str | Table | Button


class ReviewTool(Protocol):
    """A class that takes no arguments. One with buttons also has `act(review, values) -> str`."""

    label: str

    def show(self, review: Review) -> Iterable[Part]: ...


class ToolFailed(HarvestryError):
    code = "tool_failed"


@dataclass(frozen=True)
class ShownTable:
    caption: str
    headings: list[str]
    rows: list[list[str | int | PageLink]]
    has_more: bool


@dataclass(frozen=True)
class InstalledTool:
    """All that it gives is copied as plain text, so that none of a tool's objects reaches a template."""

    name: str
    label: str
    make: Callable[[], ReviewTool]
    turns: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MOST_AT_ONCE))

    def show(self, review: Review) -> list[str | ShownTable | Button]:
        return self._contained(lambda: list(map(_copied, islice(_parts(self.make(), review), MOST_PARTS))))

    def act(self, review: Review, values: Mapping[str, str]) -> str:
        def work() -> str:
            if not (act := getattr(self.make(), "act", None)):
                raise Invalid(f"The tool “{self.label}” has no buttons.")
            return _plain(act(review, dict(values)) or "Done.", 500)

        return self._contained(work)

    def _contained(self, work: Callable[[], T]) -> T:
        """In a thread of its own, so that a tool which hangs cannot use up those that serve the pages."""
        if not self.turns.acquire(blocking=False):
            raise Busy(f"The tool “{self.label}” is still busy with earlier requests. Try again later.")

        def run() -> T:
            try:
                return work()
            except HarvestryError:
                raise
            except BaseException as error:
                log.exception("The review tool %r failed.", self.name)
                said = f"The tool “{self.label}” failed with {type(error).__name__}."
                raise ToolFailed(f"{said} The core's log has the details, for its operator.") from None
            finally:
                self.turns.release()

        answer = in_own_thread(run, f"review tool {self.name}")
        if not wait([answer], PATIENCE).done:
            raise Busy(
                f"The tool “{self.label}” has not answered in {PATIENCE:g} seconds. It may yet finish."
            )
        return answer.result()


@cache
def installed_tools() -> dict[str, InstalledTool]:
    """One that cannot be loaded is listed all the same, and its page says so."""
    tools = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda each: each.name):
        try:
            label = _plain(entry.load().label, 40).strip()
        except (Exception, SystemExit):
            log.exception("The review tool %r cannot be loaded.", entry.name)
            label = ""
        tools[entry.name] = InstalledTool(entry.name, label or entry.name, _maker(entry.load))
    return tools


def _maker(load: Callable[[], Callable[[], ReviewTool]]) -> Callable[[], ReviewTool]:
    return lambda: load()()


def tool_named(name: str) -> InstalledTool:
    if tool := installed_tools().get(name):
        return tool
    raise NotFound(f"No review tool called {name[:100]!r} is installed. The operator can add its package.")


def _parts(tool: ReviewTool, review: Review) -> Iterable[Part]:
    parts = tool.show(review)
    return [parts] if isinstance(parts, Part) else parts


def _copied(part: Part) -> str | ShownTable | Button:
    if isinstance(part, Button):
        return Button(
            _plain(part.label, 100), {_plain(name): _plain(each) for name, each in part.values.items()}
        )
    if isinstance(part, Table):
        rows = [list(map(_cell, islice(row, MOST_COLUMNS))) for row in islice(part.rows, MOST_ROWS + 1)]
        headings = list(map(_plain, islice(part.headings, MOST_COLUMNS)))
        return ShownTable(_plain(part.caption), headings, rows[:MOST_ROWS], len(rows) > MOST_ROWS)
    if isinstance(part, str):
        return _plain(part)
    raise TypeError(f"A tool shows strings, tables and buttons, not {type(part).__name__}.")


def _cell(cell: object) -> str | int | PageLink:
    if isinstance(cell, PageLink):
        return PageLink(_plain(cell.url))
    return cell if type(cell) is int else _plain(cell)


def _plain(value: object, limit: int = LONGEST_TEXT) -> str:
    """An exact `str`: a subclass might claim to be safe HTML."""
    return re.sub("[\ud800-\udfff]", "\ufffd", "".join([*str(value)[:limit]]))
