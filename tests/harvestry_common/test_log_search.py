import random

import pytest

from harvestry_common import log_search
from harvestry_common.errors import Invalid
from harvestry_common.log_search import LogName, LogQuery, StatusClass, captured_matches, search_log


def line(url, status=200, via="https://example.org/calendar", media_type="text/html"):
    return f"2031-01-01T00:00:00.000Z {status:>5} {10:>10} {url} L {via} {media_type} #001 - - seed -\n"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "crawl.log"


def found(log, /, **query):
    return [each.url for each in search_log(log, LogQuery(**query)).lines]


@pytest.mark.parametrize("seconds", [-1, 60])
@pytest.mark.parametrize("seed", range(5))
def test_paging_gives_each_matching_line_once_while_the_log_grows(log, monkeypatch, seed, seconds):
    chance = random.Random(seed)
    monkeypatch.setattr(log_search, "_BLOCK", chance.randint(400, 3000))
    urls = [f"https://example.org/{chance.choice(['news', 'shop'])}/{'x' * (n % 90)}{n}" for n in range(500)]
    log.write_text("".join(map(line, urls)))
    count, before, seen = chance.randint(1, 60), 0, []

    while True:
        page = search_log(log, LogQuery(text="news", before=before, count=count), seconds)
        seen += [each.url for each in page.lines]
        with log.open("a") as file:
            file.write(line("https://example.org/news/later"))
        if not (before := page.older):
            break

    assert seen == [url for url in reversed(urls) if "news" in url]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"text": "CAFÉ"}, ["caf%C3%A9"]),
        ({"text": "café$", "is_expression": True}, ["caf%C3%A9"]),
        ({"text": "https://example.org/a.pdf#page=2"}, ["a.pdf"]),
        ({"text": "application/pdf"}, ["a.pdf"]),
        ({"text": "calendar"}, []),
        ({"text": "."}, ["down", "gone", "a.pdf", "caf%C3%A9"]),
        ({"text": ".*"}, []),
        ({"status": StatusClass.TROUBLE}, ["down", "gone"]),
        ({"status": StatusClass.NOT_FETCHED}, ["down"]),
    ],
)
def test_what_a_search_finds(log, query, expected):
    site = "https://example.org/"
    lines = [line(site + "caf%C3%A9"), line(site + "a.pdf", media_type="application/pdf")]
    log.write_text("".join([*lines, line(site + "gone", 404), line(site + "down", -2)]))

    assert found(log, **query) == [site + each for each in expected]


def test_damaged_overlong_and_unfinished_lines_are_passed_over(log):
    damage = b"\x00\xff\n\n" + b"x" * 2_000_000 + b"\n"
    log.write_bytes(line("first").encode() + damage + (line("second") + line("third")[:-1]).encode())

    assert found(log) == ["second", "first"]


def test_a_missing_or_empty_log_has_no_lines(log):
    assert found(log) == []
    log.touch()
    assert found(log) == []


def test_what_was_left_out_is_found_by_its_reason(log):
    log.write_text("https://a.example/\t-\tscope: is outside\nhttps://b.example/\t-\trobots: forbidden\n")

    assert found(log, log=LogName.LEFT_OUT, text="Robots") == ["https://b.example/"]


@pytest.mark.parametrize(
    "query",
    [
        {"count": 0},
        {"count": 201},
        {"before": -1},
        {"text": "x" * 3000},
        {"text": "(", "is_expression": True},
    ],
)
def test_a_search_that_cannot_be_made_is_refused(log, query):
    with pytest.raises(Invalid):
        found(log, **query)


def test_captures_are_estimated_when_there_is_no_time_to_count_them(log):
    log.write_text("".join(line(f"https://example.org/{n:05}", (200, 404)[n % 2]) for n in range(20_000)))

    exact, hurried = (captured_matches(log, lambda url: True, "", seconds) for seconds in (60, -1))

    assert (exact.count, exact.share) == (10_000, 1)
    assert hurried.count < 5000 and hurried.estimate == pytest.approx(10_000, rel=0.01)
