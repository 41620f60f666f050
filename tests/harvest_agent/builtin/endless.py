"""A site whose pages are made as they are asked for, and so may never end."""

import re
from datetime import UTC, date, datetime

from tests.sites import Site

TODAY = datetime.now(UTC).date()
THIS_MONTH = TODAY.year * 12 + TODAY.month - 1


def month_path(folder, month):
    return f"{folder}{month // 12}/{month % 12 + 1:02}/"


class Endless(Site):
    def __init__(self):
        super().__init__()
        self._makers = []

    def make(self, pattern, maker):
        """`maker` is given the pattern's groups, and returns the page's text and links."""
        self._makers.append((re.compile(pattern), maker))

    def months(self, folder, content=lambda month: ("", [])):
        """Each links to the one before and the one after, and has what `content` gives it."""

        def page(year, number):
            month = int(year) * 12 + int(number) - 1
            text, links = content(month)
            heading = f"<h1>{date(2000, int(number), 1):%B} {year}</h1>"
            return heading + text, [*links, month_path(folder, month - 1), month_path(folder, month + 1)]

        self.make(rf"{folder}(\d+)/(\d+)/", page)

    def _serve(self, request):
        for pattern, maker in self._makers:
            if found := pattern.fullmatch(request.path):
                text, links = maker(*found.groups())
                anchors = "".join(f'<a href="{link}">more</a> ' for link in links)
                self.file(request.path, f"<!doctype html>{text} {anchors}", content_type="text/html")
                break
        super()._serve(request)
