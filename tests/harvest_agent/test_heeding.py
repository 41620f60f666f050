from harvest_agent import heeding
from harvest_agent.harvester import Progress


def after(*reports, asked=False):
    watch = heeding.Heeding()
    if asked:
        watch.asked()
    for progress in reports:
        watch.behind(progress)
    return watch.failed


def test_only_fetching_counts_against_a_harvester_that_has_never_asked():
    assert not after(Progress(waiting="For disk space"), Progress(done=7), Progress(done=7))
    assert after(Progress(done=7), Progress(done=8))


def test_a_harvester_that_has_asked_is_given_time_to_ask_again(monkeypatch):
    monkeypatch.setattr(heeding, "GRACE_SECONDS", 3600)
    assert not after(Progress(done=7), Progress(done=8), asked=True)

    monkeypatch.setattr(heeding, "GRACE_SECONDS", 0)
    assert after(Progress(done=7), Progress(done=8), asked=True)
