"""RFC 9309, case by case. test_manners.py has the fetching of the file."""

import pytest

from harvest_agent.builtin import robots
from tests.harvest_agent.builtin.crawling import harvest

ALL = "User-agent: *\n"


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        (ALL + "Disallow: /*/out/", "/out/x", "/a/out/x"),
        (ALL + "Disallow: /*.gif$", "/a.gif?x", "/a/b.gif"),
        (ALL + "Disallow: /a\nAllow: /a/b", "/a/b/c", "/a/c"),
        (ALL + "Disallow: /a\nAllow: /a\nDisallow: /b", "/a", "/b"),
        (ALL + "Disallow: /A", "/a", "/A"),
        (ALL + "Disallow: /*?sort=", "/a?page=2", "/a?sort=1"),
        (ALL + "Disallow: /ツ\n", "/a", "/%E3%83%84"),
        (ALL + "Disallow: /%62az\nDisallow: /a%2Fb", "/a/b", "/baz"),
        (ALL + "Disallow: /a-%2A.html", "/a-b.html", "/a-*.html"),
        (ALL + "Disallow:\nSitemap: /s.xml\n\nDisallow: /b # not b", "/a", "/b"),
        ("Disallow: /a\r" + "USER-AGENT : * # all\rdisallow : /b", "/a", "/b"),
        ("User-agent: Harvest\nUser-agent: h\nDisallow: /\n" + ALL + "Disallow: /b", "/a", "/b"),
        (ALL + "Disallow: /\nUser-agent: harvestry/1.0\nDisallow: /b", "/a", "/b"),
        (
            "User-agent: Harvestry\nDisallow: /b\nUser-agent: x\nDisallow: /a\n"
            "User-agent: HARVESTRY\nDisallow: /c",
            "/a",
            "/c",
        ),
        (
            "User-agent: x\n\nUser-agent: Harvestry\nUser-agent: y\nDisallow: /b\n" + ALL + "Disallow: /",
            "/a",
            "/b",
        ),
        (ALL + "Disallow: /" + "*a" * 200 + "*b", "/" + "a" * 2000, "/" + "a" * 200 + "b"),
    ],
    ids=range(16),
)
def test_the_longest_rule_of_our_own_groups_decides(text, allowed, refused):
    rules = robots.Rules.of(text, 0)

    assert [rules.allow(f"http://a.test{path}") for path in (allowed, refused)] == [True, False]


def test_a_rule_that_the_size_limit_cuts_in_half_is_dropped(site, tmp_path):
    start, cut = ALL + "Disallow: /a\n#", "\nDisallow: /"
    site.file("/robots.txt", "\ufeff" + start.ljust(robots.MAX_BYTES - len(cut) - 3) + cut + "private")
    site.page("/", links=["/a"])

    assert harvest(tmp_path, site.url()).paths == ["/"]


def test_a_server_that_answers_429_has_not_allowed_everything(site, tmp_path):
    site.file("/robots.txt", status=429)

    result = harvest(tmp_path, site.url())

    assert site.requested_paths == ["/robots.txt"] * 3
    assert "robots.txt is unavailable (HTTP 429)" in result.outcome.explanation


@pytest.mark.parametrize(
    ("text", "path", "line"),
    [
        ("User-agent: *\nDisallow: /\nAllow: /a\ndisallow : /a/b # why", "/a/b/c", "Disallow: /a/b"),
        ("User-agent: *\rDisallow: /*/out/\rDisallow: /*.pdf$", "/a/out/x", "Disallow: /*/out/"),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", "Disallow: /é"),
        ("User-agent: other\nDisallow: /a/b\nUser-agent: *\nDisallow: /a", "/a/b", "Disallow: /a"),
        (
            "User-agent: *\nDisallow: /a/b\nUser-agent: Harvestry/1\nUser-agent: x\nDisallow: /a",
            "/a/b",
            "Disallow: /a",
        ),
    ],
)
def test_the_line_that_forbids_a_url_is_named(text, path, line):
    rules = robots.Rules.of(text, 0)

    assert not rules.allow(f"http://a.test{path}")
    assert rules.line_against(f"http://a.test{path}") == line
