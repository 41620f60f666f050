"""Screenshots, kept beside their result. Each is one file: a line of JSON, four JPEGs and a mosaic."""

import hashlib
import json
import logging
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from uuid import UUID

from digital_asset_store.calls import Call
from digital_asset_store.likeness import likeness
from digital_asset_store.results import Result
from harvestry_common.errors import Invalid, NoSpace, NotFound, TooLarge
from harvestry_common.files import check_format, make_folder, minding_space, write_durably
from wsdl.mtom import Attachment, whole
from wsdl.rendering import (
    MOSAIC_COLUMNS,
    MOSAIC_ROWS,
    MOST_SCREENSHOT_BYTES,
    SCREENSHOTS_AT_A_TIME,
    PageScreenshots,
    Screenshot,
    ScreenshotList,
    Side,
    View,
)

FORMAT = 1
MOST_PER_RESULT = 1000

_JPEG = b"\xff\xd8\xff"
_MOSAIC = len(View)
_NO_SPACE = "The store has no room for screenshots. Free some space on its disk."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Kept:
    path: Path
    screenshot: Screenshot
    likeness: int | None

    def content(self) -> bytes:
        return self.path.read_bytes().partition(b"\n")[2]

    def part(self, number: int) -> bytes:
        with self.path.open("rb") as file:
            # Read again, as the page may have been taken anew.
            sizes = json.loads(file.readline())["sizes"]
            file.seek(sum(sizes[:number]), 1)
            return file.read(sizes[number])


class ScreenshotCalls(Call):
    def save_screenshot(self, result: UUID, screenshot: Screenshot, content: Attachment) -> None:
        held = self._writable(result)
        held.manifest()
        pictures = _checked(screenshot, content)
        if shutil.disk_usage(self.store.folder).free - len(pictures) < self.store.intake.min_free:
            raise NoSpace(_NO_SPACE)
        with self.store.intake.naming, minding_space(_NO_SPACE):
            held.require_kept()
            _save(held, screenshot, pictures)

    def describe_screenshots(self, result: UUID, url: str) -> PageScreenshots:
        held = self._kept(result)
        return _page(url, _read(_path(held, url, Side.ARCHIVED)), _live(held, url))

    def list_screenshots(self, result: UUID, offset: int) -> ScreenshotList:
        held = self._kept(result)
        found = [each for path in held.screenshots.glob(f"*.{Side.ARCHIVED}") if (each := _read(path))]
        found.sort(key=lambda each: (each.likeness is None, each.likeness, each.screenshot.url))
        shown = found[max(offset, 0) :][:SCREENSHOTS_AT_A_TIME]
        pages = [_page(each.screenshot.url, each, _live(held, each.screenshot.url)) for each in shown]
        return ScreenshotList(total=len(found), pages=pages)

    def fetch_screenshot(self, result: UUID, url: str, side: Side, view: View) -> Attachment:
        held = self._kept(result)
        kept = _live(held, url) if side is Side.LIVE else _read(_path(held, url, side))
        if not (kept and kept.screenshot.sizes):
            raise NotFound(f"There is no {side} screenshot of that page. Ask for one on the review screen.")
        return Attachment.of_bytes(kept.part(list(View).index(view)))


def _checked(screenshot: Screenshot, content: Attachment) -> bytes:
    refusal = f"A page's pictures may take {MOST_SCREENSHOT_BYTES:,} bytes. Send smaller ones."
    sizes, pictures = screenshot.sizes, whole(content, MOST_SCREENSHOT_BYTES, refusal)
    try:
        zoned = datetime.fromisoformat(screenshot.taken_at).tzinfo is not None
    except ValueError:
        zoned = False
    if not zoned:
        raise Invalid("Give the time of a screenshot in ISO 8601, with its offset.")
    row = 3 * MOSAIC_COLUMNS
    sound = not sizes or (
        len(sizes) == _MOSAIC + 1
        and min(sizes) >= len(_JPEG)
        and all(pictures.startswith(_JPEG, start) for start in accumulate([0, *sizes[: _MOSAIC - 1]]))
        and sizes[_MOSAIC] in range(row, row * MOSAIC_ROWS + 1, row)
    )
    if not sound or sum(sizes) != len(pictures):
        raise Invalid("Send a JPEG for each view and then the mosaic, with the size of each.")
    return pictures


def _save(result: Result, screenshot: Screenshot, pictures: bytes) -> None:
    url, path = screenshot.url, _path(result, screenshot.url, screenshot.side)
    make_folder(path.parent)
    old = _read(path) if screenshot.side is Side.ARCHIVED else _live(result, url)
    if not path.exists() and len(list(path.parent.glob(f"*.{screenshot.side}"))) >= MOST_PER_RESULT:
        raise TooLarge(f"This result has screenshots of {MOST_PER_RESULT:,} pages, which is all that it may.")
    if old and old.screenshot.sizes and not pictures:
        # The live page may be gone for good, so a failure never takes the place of a picture.
        screenshot = replace(old.screenshot, remark=f"A later try failed. {screenshot.remark}")
        pictures = old.content()
    alike = None
    live = _live(result, url) if screenshot.side is Side.ARCHIVED else None
    if pictures and live and live.screenshot.sizes:
        alike = likeness(live.part(_MOSAIC), pictures[-screenshot.sizes[_MOSAIC] :])
    head = json.dumps({"format": FORMAT, "likeness": alike, **asdict(screenshot)})
    write_durably(path, f"{head}\n".encode() + pictures)


def _path(result: Result, url: str, side: Side) -> Path:
    return result.screenshots / f"{hashlib.sha256(url.encode()).hexdigest()}.{side}"


def _live(result: Result, url: str) -> _Kept | None:
    """A repair does not change the live site, so a derived result shows its nearest ancestor's."""
    found = (_read(_path(each, url, Side.LIVE)) for each in reversed(result.lineage()))
    return next(filter(None, found), None)


def _read(path: Path) -> _Kept | None:
    """A damaged one counts as none, so that it can be taken again."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        try:
            head = json.loads(file.readline())
            check_format(head.pop("format"), FORMAT, path)
            alike = head.pop("likeness")
            screenshot = Screenshot(**head | {"side": Side(head["side"])})
            if sum(screenshot.sizes) == -file.tell() + file.seek(0, 2):
                return _Kept(path, screenshot, alike)
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        log.warning("The screenshot in %s is damaged, and is passed over.", path)
    return None


def _page(url: str, archived: _Kept | None, live: _Kept | None) -> PageScreenshots:
    return PageScreenshots(
        url=url,
        live=live.screenshot if live else None,
        archived=archived.screenshot if archived else None,
        likeness=archived.likeness if archived and live else None,
    )
