"""The agent's copy of the lists while its core is down. tests/system has it with a core."""

import pytest

from harvest_agent.lists import Lists
from harvestry_common import restrictions_file
from harvestry_common.errors import Unavailable
from harvestry_common.restrictions import Ban, Restrictions
from tests.sites import closed_port
from wsdl.client import connect
from wsdl.coordinator import COORDINATOR

KEPT = Restrictions(version="1", bans=[Ban(pattern="example.org", reason="Māori Council asked")])


def lists_from(folder, content):
    (folder / "restrictions.json").write_bytes(content)
    return Lists(folder, connect(COORDINATOR, f"http://127.0.0.1:{closed_port()}", "one", "s" * 24))


def test_the_copy_serves_but_work_that_needs_a_newer_one_is_refused(tmp_path):
    lists = lists_from(tmp_path, restrictions_file.encode(KEPT))

    with pytest.raises(Unavailable, match="cannot bring its do-not-harvest list up to date"):
        lists.bring_to("2")

    assert lists.for_crawling() == KEPT


def test_with_a_damaged_copy_nothing_is_crawled(tmp_path):
    lists = lists_from(tmp_path, restrictions_file.encode(KEPT)[:-20])

    with pytest.raises(Unavailable, match="waits for the core"):
        lists.for_crawling()
