from dataclasses import replace

import psutil

from harvest_agent import crawling
from tests.harvest_agent.test_agent import order, start  # noqa: F401
from tests.harvestry_common.no_forks import no_processes_for
from tests.processes import command_line
from tests.sites import Site
from tests.waiting import eventually
from wsdl.jobs import Wanted


def test_a_crawl_waits_while_no_process_can_be_made(start, order, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setattr(crawling, "CRASHES_ALLOWED", 1)
    with (
        Site() as site,
        no_processes_for(crawling, monkeypatch, tmp_path) as shortage,
        start(min_free=0) as agent,
    ):
        gate = site.gate("/")
        agent.obey(
            replace(order, wanted=Wanted.RUN, plan=replace(order.plan, seeds=[site.url()], trust_seeds=True))
        )
        job = agent.job(order.attempt)

        assert "run out of processes or memory" in eventually(
            lambda: job.crawl_trouble or job.record.explanation
        )
        shortage.unlink()

        eventually(lambda: gate.reached.is_set() or job.record.ending)
        assert job.record.ending is None
        gate.open()


def test_a_crashed_crawl_ends_only_once_its_captures_could_be_saved(start, order, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setattr(crawling, "CRASHES_ALLOWED", 1)
    with (
        Site() as site,
        no_processes_for(crawling, monkeypatch, tmp_path) as shortage,
        start(min_free=0) as agent,
    ):
        shortage.unlink()
        gate = site.gate("/")
        agent.obey(
            replace(order, wanted=Wanted.RUN, plan=replace(order.plan, seeds=[site.url()], trust_seeds=True))
        )
        job = agent.job(order.attempt)
        eventually(gate.reached.is_set)
        shortage.touch()
        family = psutil.Process().children(recursive=True)
        harvesters = (it for it in family if command_line(it).endswith(":harvest"))
        max(harvesters, key=psutil.Process.create_time).kill()

        assert "saves its captures" in eventually(lambda: job.crawl_trouble or job.record.explanation)
        shortage.unlink()

        assert eventually(lambda: job.record.ending) == "crashed"
        gate.open()
