"""Crawling at a rate. How closely it is kept is for scripts/benchmark_bandwidth.py."""

import random
import socket
import sys

import pytest

from harvest_agent.builtin.appetite import Appetite
from harvest_agent.builtin.buffers import Buffers
from harvest_agent.harvester import Directions, Progress
from tests.harvest_agent.builtin.crawling import Remote, harvest, in_background

FILM = random.Random(1).randbytes(3_000_000)


@pytest.fixture
def cinema(site):
    site.page("/", links=["/1.bin", "/2.bin"])
    site.file("/1.bin", FILM)
    site.file("/2.bin", FILM[::-1])
    return site


def assert_whole(result, site):
    assert result.response(site.url("/1.bin")).block.endswith(b"\r\n\r\n" + FILM)
    assert result.response(site.url("/2.bin")).block.endswith(b"\r\n\r\n" + FILM[::-1])


def test_a_crawl_under_max_rate_stores_whole_files(cinema, tmp_path):
    assert_whole(harvest(tmp_path, cinema.url(), max_rate="10MB"), cinema)


def test_a_crawl_says_that_its_share_holds_it_back_and_ends_once_that_is_lifted(cinema, tmp_path):
    remote = Remote()
    remote.directed = Directions(bytes_per_second=20_000)
    # A transfer that the throttle holds up for longer than this has not timed out.
    crawl = in_background(tmp_path, cinema.url(), control=remote, timeout=1, retries=0)
    report = remote.until(lambda report: report.held_back and report.seconds > 2.5)
    assert report.captured == 1

    remote.directed = Directions()

    assert_whole(crawl.result(60), cinema)


def test_a_crawl_whose_share_allows_less_than_a_read_a_second_is_held_back_throughout(cinema, tmp_path):
    remote = Remote()
    remote.directed = Directions(bytes_per_second=1000)
    crawl = in_background(tmp_path, cinema.url("/1.bin"), control=remote, robots="ignore")
    first = remote.until(lambda report: report.held_back).seconds
    remote.until(lambda report: report.seconds > first + 2)
    reports = [each for each in remote.reports if each.seconds >= first]
    remote.directed = Directions()
    crawl.result(60)

    assert all(each.held_back for each in reports)


def test_a_crawl_is_held_back_only_while_it_uses_its_share():
    appetite, found = Appetite(0), []
    for half, received in enumerate([500, 1000, 1500, 1600, 1700], 1):
        appetite.note(half / 2, received, Directions(bytes_per_second=1000))
        progress = appetite.added_to(Progress())
        found.append((progress.bytes_per_second, progress.held_back))

    assert found == [(1000, True), (1000, True), (1000, True), (600, False), (200, False)]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a connection's round trip")
def test_a_connections_buffer_follows_the_rate():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as ours,
    ):
        buffers, sizes = Buffers(), []
        for rate in (10**5, 5 * 10**6):
            buffers.set_rate(rate)
            buffers.fit([ours.fileno()])
            sizes.append(ours.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF))

    assert sizes[0] < 100_000 < sizes[1]
