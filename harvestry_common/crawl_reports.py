"""The counts that are kept with a result, in files that are named and laid out as Heritrix's are."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from harvestry_common.crawl_views import Count, CountedBy
from harvestry_common.files import replacing

REPORTS = {
    CountedBy.HOST: "hosts-report.txt",
    CountedBy.MEDIA_TYPE: "mimetype-report.txt",
    CountedBy.STATUS: "responsecode-report.txt",
}
_HEADINGS = {
    CountedBy.HOST: "[#urls] [#bytes] [host] [#robots] [#remaining]",
    CountedBy.MEDIA_TYPE: "[#urls] [#bytes] [mime-types]",
    CountedBy.STATUS: "[#urls] [rescode]",
}


def write_report(folder: Path, by: CountedBy, rows: Iterable[tuple[int, int, str, int, int]]) -> None:
    """A row has URLs, bytes, a name, and a host's URLs that robots.txt forbade and that were still queued."""
    layout = {CountedBy.HOST: "{} {} {} {} {}\n", CountedBy.MEDIA_TYPE: "{} {} {}\n"}.get(by, "{0} {2}\n")
    with replacing(folder / REPORTS[by]) as file:
        file.write(f"{_HEADINGS[by]}\n".encode())
        file.writelines(layout.format(*row).encode() for row in rows)


def read_report(content: bytes) -> Iterator[Count]:
    """By its headings, so that Heritrix's further columns do no harm. A line cut short is left out."""
    headings, *lines = content.decode(errors="replace").split("\n")
    names = [each.strip("[]") for each in headings.split()]
    for line in lines[:-1]:
        row = dict(zip(names, line.split(), strict=False))
        figures = [row.get(name, "0") for name in ("#urls", "#bytes", "#remaining")]
        name = row.get("host") or row.get("mime-types") or row.get("rescode")
        if name and all(each.isdecimal() and len(each) < 19 for each in figures):
            urls, size, queued = map(int, figures)
            yield Count(name=name, urls=urls, bytes=size, queued=queued)
