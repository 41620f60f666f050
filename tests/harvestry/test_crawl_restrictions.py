"""`harvestry crawl` with a file of restrictions, and with the names for its user agent."""

import json

import pytest

from harvestry.commands import crawl
from harvestry.commands.crawl_owners import Courtesies, WatchedLists
from harvestry_common.errors import HarvestryError
from tests.harvest_agent.builtin.crawling import Harvest, chain_of_pages, records_in
from tests.harvestry.commanding import QUICK, started


@pytest.fixture
def lists(tmp_path):
    return tmp_path / "lists.json"


def ban(*patterns):
    return json.dumps({"bans": [{"pattern": each, "reason": "The owner asked"} for each in patterns]})


def test_the_flags_bind_the_crawl_and_name_who_runs_it(site, lists, tmp_path):
    site.page("/", links=["/open", "/private/a"])
    lists.write_text(ban("127.0.0.1/private"))
    flags = ["--restrictions", str(lists), "--institution", "Te Puna Mātauranga (NZ)", "--curator", "Ana Rua"]

    with started(site.url(), tmp_path / "out", flags=[*flags, "--about", "library.example/why"]) as process:
        process.communicate()

    assert process.returncode == 0
    assert Harvest(tmp_path / "out").left_out == {site.url("/private/a"): "do_not_harvest"}
    assert "/private/a" not in site.requested_paths
    [agent] = {headers["User-Agent"] for _, headers in site.requests}
    assert agent.endswith("; Te Puna Matauranga [NZ]; curator Ana Rua; +https://library.example/why)")
    assert "publisher: Te Puna Mātauranga (NZ)\r\n" in records_in(tmp_path / "out")[0].block.decode()


def test_a_crawl_that_is_continued_without_the_flags_keeps_them(site, lists, tmp_path):
    chain_of_pages(site, 4)
    lists.write_text(ban("127.0.0.1/2"))
    flags = Courtesies(restrictions=str(lists), institution="The Library")
    crawl.run([site.url()], tmp_path / "out", [QUICK, "max_documents=1"], flags=flags)

    crawl.run([site.url()], tmp_path / "out", ["max_documents=0"])

    assert Harvest(tmp_path / "out").left_out == {site.url("/2"): "do_not_harvest"}
    assert "The Library" in site.requests[-1][1]["User-Agent"]


def test_a_listed_seed_is_a_failure_that_gives_the_reason(site, lists, tmp_path):
    lists.write_text(ban("127.0.0.1"))

    with pytest.raises(HarvestryError, match=r"127.0.0.1 is on the do-not-harvest list \(The owner asked\)"):
        crawl.run([site.url()], tmp_path / "out", [], flags=Courtesies(restrictions=str(lists)))

    assert site.requests == []


def test_the_file_is_followed_as_it_changes_and_a_broken_one_lifts_nothing(lists):
    said = []
    lists.write_text(ban("a.example"))
    watched = WatchedLists(str(lists), said.append)
    first = watched.directions()

    lists.write_text('{"bans": [')
    assert watched.directions() is first
    lists.unlink()
    assert watched.directions() is watched.directions() is first
    lists.write_text(ban("a.example", "b.example"))

    assert [each.pattern for each in watched.directions().restrictions.bans] == ["a.example", "b.example"]
    assert ["goes on under the lists" in each for each in said] == [True, True, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        ("example.org\n", "cannot be read as JSON"),
        ("{}", "needs the key bans"),
        ("[" * 100_000, "cannot be read as JSON"),
        ('{"bans": [], "slowdowns": []}', "'slowdowns' is none of"),
        ('{"bans": [], "bans": []}', "same key twice"),
        ('{"format": 2, "bans": []}', "Upgrade Harvestry"),
        ('{"bans": [{"pattern": "a.example"}]}', "bans, entry 1, reason: field required"),
        (ban("a.example", "a.example,b.example"), "entry 2 of bans: a.example,b.example is no host name"),
        ('{"slow_downs": [{"pattern": "a.example/x", "seconds": 1, "reason": ""}]}', "for a whole host"),
        ('{"slow_downs": [{"pattern": "a.example", "seconds": NaN, "reason": ""}]}', "0.1 to 600 seconds"),
        ('{"traps": [{"expression": "*.pdf", "reason": ""}]}', "entry 1 of traps is not a regular"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_file_stops_the_crawl_before_any_request(site, lists, tmp_path, content, message):
    if content is not None:
        lists.write_text(content)

    with pytest.raises(HarvestryError, match=message):
        crawl.run([site.url()], tmp_path / "out", [], flags=Courtesies(restrictions=str(lists)))

    assert site.requests == []
    assert not (tmp_path / "out").exists()
