from datetime import UTC, datetime, timedelta

import pytest

from harvest_agent.builtin import feeds
from harvest_agent.builtin.debts import MOST_FAILURES
from harvestry.commands.earlier_folders import digests_for
from tests.harvest_agent.builtin.crawling import harvest
from tests.sites import Site

JANUARY, FEBRUARY = "2020-01-01T09:00:00Z", "2020-02-01T09:00:00Z"


class Paper(Site):
    """A news site. Each harvest of it is told of the one before."""

    def __init__(self, folder):
        super().__init__()
        self._folders = [folder / "0"]
        self.seed = "/feed.xml"
        for story in "abcdef":
            self.page(f"/{story}", links=["/archive"], images=[f"/{story}.png"])
            self.file(f"/{story}.png")

    def feed(self, *stories, path="/feed.xml", more=""):
        """A story is a path, or a path and a date."""
        entries = "".join(
            f'<entry><link href="{url}"/><updated>{date}</updated></entry>' for url, date in _dated(stories)
        )
        self.file(path, f"<feed>{more}{entries}</feed>")

    def sitemap(self, path, *stories, root="urlset", item="url"):
        entries = "".join(
            f"<{item}><loc>{self.url(url)}</loc><lastmod>{date}</lastmod></{item}>"
            for url, date in _dated(stories)
        )
        self.file(path, f"<{root}>{entries}</{root}>")

    def index(self, *sitemaps):
        self.sitemap("/feed.xml", *sitemaps, root="sitemapindex", item="sitemap")

    def taken(self, **settings):
        """Harvests it. Returns the stories that were asked for, in order."""
        earlier, out = self._folders[1:][-1:], self._folders[0].with_name(str(len(self._folders)))
        (out / "state").mkdir(parents=True)
        self._folders.append(out)
        self.requests.clear()
        settings |= {"mode": "feed", "retries": 0, "connections": 1, "earlier": digests_for(earlier, out)}
        self.last = harvest(out, self.url(self.seed), **{"sitemaps": False, **settings})
        return "".join(path[1] for path in self.requested_paths if len(path) == 2)


def _dated(stories):
    return [(story, "") if isinstance(story, str) else story for story in stories]


@pytest.fixture
def paper(tmp_path):
    with Paper(tmp_path) as paper:
        yield paper


def test_only_what_is_new_or_has_a_later_date_is_taken(paper):
    paper.feed("/a", ("/b", JANUARY), ("/c", JANUARY))
    assert sorted(paper.taken()) == ["a", "b", "c"]
    assert "/a.png" in paper.requested_paths
    assert paper.last.left_out == {paper.url("/archive"): "feed"}

    paper.feed("/a", ("/b", FEBRUARY), ("/c", JANUARY), "/d")
    assert paper.taken() == "bd"
    assert paper.last.left_out[paper.url("/c")] == "unchanged"
    assert "listed 2 new or changed, and 2 unchanged" in paper.last.outcome.explanation

    assert paper.taken() == ""


def test_a_front_page_leads_to_its_feed_and_the_sitemaps_but_to_none_of_its_links(paper):
    paper.seed = "/"
    paper.page(
        "/", links=["/a", "/c"], body='<link rel="alternate" type="application/atom+xml" href="/feed.xml">'
    )
    paper.file("/robots.txt", f"Sitemap: {paper.url('/news.xml')}")
    paper.feed("/a")
    paper.sitemap("/news.xml", "/b")

    assert sorted(paper.taken(sitemaps=True)) == ["a", "b"]
    assert paper.last.left_out == {paper.url("/c"): "feed", paper.url("/archive"): "feed"}
    assert paper.taken(sitemaps=True) == ""
    assert "/" in paper.last.paths


def test_what_was_over_a_quota_is_taken_next_time(paper):
    paper.feed("/a", "/b", "/c")
    first = paper.taken(max_domain_documents=2)
    paper.feed("/d")

    assert len(first) < 3
    assert sorted(first + paper.taken()) == list("abcd")


def test_a_crawl_that_goes_on_under_a_higher_limit_owes_nothing(paper):
    paper.feed("/a", "/b")
    paper.taken(max_documents=2)

    continued = harvest(paper.last.folder, paper.url(paper.seed), mode="feed", sitemaps=False)

    assert "next harvest" not in continued.outcome.explanation
    assert paper.taken() == ""


def test_a_date_in_the_future_is_no_reason_to_take_a_page_again(paper):
    paper.feed(("/a", "2999-01-01T09:00:00Z"))

    assert [paper.taken(), paper.taken()] == ["a", ""]


def test_a_page_that_was_taken_without_a_date_is_taken_again_if_it_changed_after_that(paper):
    paper.feed("/a", "/b")
    paper.taken()

    paper.feed(("/a", JANUARY), ("/b", (datetime.now(UTC) + timedelta(minutes=1)).isoformat()))

    assert paper.taken() == "b"


def test_a_page_dated_only_by_its_day_is_taken_once_more_when_that_day_is_over(paper, monkeypatch):
    paper.feed(("/a", f"{datetime.now(UTC):%Y-%m-%d}"))
    assert [paper.taken(), paper.taken()] == ["a", ""]

    later = feeds.time.time() + 2 * 86400
    monkeypatch.setattr(feeds, "time", type("Clock", (), {"time": lambda: later}))

    assert [paper.taken(), paper.taken()] == ["a", ""]


@pytest.mark.parametrize("trouble", [404, 503, "silence", "redirect", "image"])
def test_what_failed_is_taken_next_time_though_no_longer_listed(paper, trouble):
    paper.feed("/a", "/b")
    broken = {"redirect": "/c", "image": "/a.png"}.get(trouble, "/a")
    if trouble == "redirect":
        paper.redirect("/a", "/c")
    if trouble == "silence":
        paper.raw(broken, b"")
    else:
        paper.page(broken, status=404 if trouble == 404 else 500)
    paper.taken()
    assert "next harvest is to take 1 URL" in paper.last.outcome.explanation

    paper.page(broken)
    paper.feed("/b")

    paper.taken()
    assert paper.last.logged(paper.url(broken))[1] == "200"
    paper.taken()
    assert broken not in paper.requested_paths


def test_what_fails_again_and_again_is_given_up(paper):
    paper.page("/a", status=404)
    paper.feed("/a")
    paper.taken()
    paper.feed("/b")

    assert "".join(paper.taken() for _ in range(MOST_FAILURES)).count("a") == MOST_FAILURES - 1


def test_what_was_not_reached_waits_behind_the_news_and_is_never_forgotten(paper):
    paper.feed(("/a", JANUARY), ("/b", FEBRUARY), "/c")
    assert paper.taken(max_documents=2) == "b"

    paper.feed(("/a", JANUARY), "/d", "/e")
    assert paper.taken(max_documents=2) == "d"

    paper.feed("/f")
    assert paper.taken() == "feac"
    assert paper.taken() == ""


def test_a_sitemap_is_read_again_only_if_its_date_has_changed_or_it_lists_something_untaken(paper):
    def read(**settings):
        paper.taken(**settings)
        return sorted(path[1:4] for path in paper.requested_paths if path in ("/old.xml", "/new.xml"))

    paper.sitemap("/old.xml", "/a", "/b")
    paper.sitemap("/new.xml", "/c")
    paper.index(("/old.xml", JANUARY), ("/new.xml", JANUARY))
    assert read(exclude=[".*/b"]) == ["new", "old"]
    assert read() == ["old"]
    assert "/b" in paper.requested_paths
    assert read() == []

    paper.sitemap("/new.xml", "/c", "/d")
    paper.index(("/old.xml", JANUARY), ("/new.xml", FEBRUARY))
    assert paper.taken() == "d"


def test_a_feed_is_followed_back_only_while_it_has_something_new(paper):
    paper.feed("/a", more='<link rel="next" href="/older.xml"/>')
    paper.feed("/b", path="/older.xml")
    assert paper.taken() == "ab"

    paper.taken()

    assert "/older.xml" not in paper.requested_paths


def test_the_curator_is_told_when_a_site_has_no_feed(paper):
    paper.seed = "/a"

    assert paper.taken() == "a"
    assert "No feed or sitemap was found" in paper.last.outcome.explanation


def test_lines_of_feed_log_that_cannot_be_read_are_passed_over(paper):
    paper.feed("/a")
    paper.taken()
    seed = paper.url(paper.seed)
    with (paper.last.folder / "feed.log").open("ab") as log:
        log.write(b"\xff\x00\ntaken\tx\tsoon\tlater\n")
        for url, hops, tries in [("nonsense", "L", 0), ("/b", "", 0), ("/c", "L", 10**30), ("/d", "L", 1)]:
            log.write(
                f"owed\t{paper.url(url) if '/' in url else url}\t{hops}\t{seed}\t{seed}\t{tries}\n".encode()
            )

    assert paper.taken() == "d"
