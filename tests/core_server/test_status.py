"""How each part is judged, and the figures that follow."""

import logging
import socket
from contextlib import closing
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import select, update

from core_server.audit.services import audit
from core_server.backups.models import Backup
from core_server.columns import now
from core_server.core import Core
from core_server.harvests.models import Harvest, Result
from core_server.mail.services import send_test
from core_server.replication.models import Copy, Replica
from core_server.status import duty_watch
from core_server.status.asking import Asking
from core_server.status.figures import figures
from core_server.status.models import ServiceReport
from core_server.status.overview import overview
from core_server.status.reports import core_name, forget_core, report_core
from core_server.workflow.duty import Duty
from core_server.workflow.models import StepStatus
from core_server.workflow.robots import work_once
from core_server.workflow.steps import add_step
from harvestry_common.errors import Conflict, Forbidden, HarvestryError
from harvestry_common.log_context import current_harvest
from tests.core_server.library import Library
from tests.digital_asset_store.stores import SECRET, RunningStore


def parts_of(library):
    return {each.title: each for each in library.do(overview, library.settings)}


def figures_of(library, settings=None):
    return {(it.gauge, *it.labels): it.value for it in library.do(figures, settings or library.settings)}


def ask(core):
    for thread in Asking(core).ask_those_due():
        thread.join()


def second_core(library, **changes):
    own = {"port": 9999, "database": library.settings.database_url, "folder": library.settings.folder}
    return Core(type(library.settings)(**dict(library.settings) | own | changes))


def age_reports(library):
    with library.database.writing() as session:
        session.execute(update(ServiceReport).values(heard_at=now() - timedelta(minutes=5)))


@pytest.fixture
def stored(tmp_path):
    with (
        closing(RunningStore(tmp_path / "store")) as store,
        closing(Library(tmp_path, store_url=store.base_url, store_secret=SECRET)) as library,
    ):
        yield library, store


def test_the_store_is_working_then_down_and_what_it_alone_sees_is_unknown(stored):
    library, store = stored
    assert parts_of(library)["Store"].label == "Unknown"

    ask(library.core)
    parts = parts_of(library)
    assert [parts[each].label for each in ("Store", "Volume main", "Archive")] == ["Working"] * 3
    assert parts["Store"].version and parts["Archive"].disk.free

    store.intake.min_free = 10**18
    ask(library.core)
    parts = parts_of(library)
    assert (parts["Store"].label, parts["Volume main"].label) == ("Needs attention", "Full")

    store.close()
    ask(library.core)
    parts = parts_of(library)
    assert [parts[each].label for each in ("Store", "Replay", "Archive")] == ["Down", "Unknown", "Unknown"]
    assert "does not answer" in parts["Store"].troubles[0]
    assert figures_of(library)["service_up", "store", ""] == 0


def test_a_ticket_cannot_ask_for_the_stores_status(stored):
    with pytest.raises(Forbidden):
        stored[1].agent(uuid4()).status()


def test_a_core_that_is_cut_off_from_the_store_does_not_overrule_one_that_hears_it(stored):
    library, _ = stored
    ask(library.core)
    cut_off = second_core(library, store_secret="another secret than the store's")

    with closing(cut_off.database):
        ask(cut_off)
        assert parts_of(library)["Store"].label == "Working"
        age_reports(library)
        ask(cut_off)

    assert "does not accept this secret" in parts_of(library)["Store"].troubles[0]


def test_a_service_that_hangs_is_asked_once_and_holds_up_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hanging:
        url = f"http://127.0.0.1:{hanging.getsockname()[1]}"
        library = Library(tmp_path, store_url=url)
        asking = Asking(library.core)

        [waiting] = asking.ask_those_due()

        assert asking.ask_those_due() == []
        assert parts_of(library)["Store"].label == "Unknown" and waiting.is_alive()
    waiting.join()
    library.close()


def test_several_cores_list_each_other_and_one_that_has_gone_can_be_forgotten(any_library):
    library, other = any_library, second_core(any_library)
    title = f"Core {core_name(other.settings)}"
    with closing(other.database):
        for core in (library.core, other):
            report_core(core)
        assert parts_of(library)[title].label == "Working"
        assert parts_of(library)["Database"].version[-1].isdigit()
        assert figures_of(library).keys() >= {
            key for key in figures_of(library, other.settings) if "scheduler" not in key
        }
        with pytest.raises(Conflict):
            library.do(forget_core, library.do(lambda session, _: session.scalar(select(ServiceReport.id))))
        age_reports(library)
        assert parts_of(library)[title].label == "Silent"
        report_core(other, stopped=True)

    gone = parts_of(library)[title]
    assert gone.label == "Stopped"
    library.do(forget_core, gone.report_id)
    assert title not in parts_of(library)


def test_a_core_on_the_same_database_with_another_store_needs_attention(library):
    def troubles(**changes):
        other = second_core(library, **changes)
        with closing(other.database):
            report_core(other)
            duty_watch.watched(other, {})[-1].turn()
            return parts_of(library)[f"Core {core_name(other.settings)}"].troubles

    assert troubles() == []
    assert "must share a store" in troubles(store_url="http://127.0.0.1:9")[0]


def test_a_scheduler_names_the_duties_that_fail_or_are_stuck(library, monkeypatch):
    troubles = [HarvestryError("No luck.")]

    def failing():
        if troubles:
            raise troubles.pop()

    def scheduler():
        return parts_of(library)[f"Scheduler {core_name(library.settings)}"]

    by_feature = {"mail": [Duty(failing, 1)], "replica_upkeep": [Duty(lambda: report.turn(), 1)]}
    mail, slow, report = duty_watch.watched(library.core, by_feature)
    with pytest.raises(HarvestryError):
        mail.turn()
    report.turn()
    assert scheduler().troubles == ["Mail: Its last turn failed. No luck."]

    mail.turn()
    monkeypatch.setattr(duty_watch, "STUCK_SECONDS", -1)
    slow.turn()
    [trouble] = scheduler().troubles
    assert trouble.startswith("Replica upkeep: Its turn has lasted")
    report.turn()
    assert scheduler().label == "Working"


def test_an_agent_is_judged_by_its_heartbeats_and_by_whether_it_can_be_called(library):
    library.running()
    library.heartbeat(speed=5000)
    ask(library.core)
    assert "the core cannot call it" in parts_of(library)["Agent one"].troubles[-1]
    found = figures_of(library)
    assert (found["agent_slots", "one", "selective"], found["agent_slots_used", "one", "selective"]) == (5, 1)
    assert found["agent_bytes_per_second", "one"] == 5000

    library.fall_silent()

    assert parts_of(library)["Agent one"].label == "Silent"
    found = figures_of(library)
    assert found["service_up", "agent", "one"] == found["agent_bytes_per_second", "one"] == 0


def test_the_figures_follow_the_work_and_users_make_no_labels(any_library):
    library, hour_ago = any_library, now() - timedelta(hours=1)
    library.harvested()
    queued = library.queue("https://example.net/")
    library.do(send_test, "someone@example.org", "http://core.test")
    with library.database.writing() as session:
        session.get(Harvest, queued).due_at = hour_ago
        result = session.scalar(select(Result))
        for name in ("robot:mine", "robot:yours"):
            add_step(session, result, name).not_before = hour_ago
        failed = add_step(session, result, "package")
        failed.status = StepStatus.EXCEPTION
        add_step(session, result, "deposit", after=failed)
        session.add(Replica(name="vault", adapter="disk", holds_bytes=True))
        session.add(Copy(result_id=result.id, replica="vault"))
        session.add(Backup(place="/b", with_store=False, started_at=hour_ago, finished_at=now()))

    found = figures_of(library)

    assert [found["harvests", each] for each in ("harvested", "queued", "failed")] == [1, 1, 0]
    assert 3599 < found["oldest_queued_harvest_seconds",] < 4000
    assert 3599 < found["oldest_waiting_step_seconds", "robot"] < 4000
    assert not {("oldest_waiting_step_seconds", each) for each in ("deposit", "review")} & found.keys()
    assert (found["steps", "robot", "waiting"], found["steps", "package", "exception"]) == (2, 1)
    assert found["outbox_messages", "waiting"] == found["replica_results_behind", "vault"] == 1
    assert found["last_backup_time_seconds", "database"] == pytest.approx(hour_ago.timestamp(), abs=1)
    assert found["last_backup_time_seconds", "store"] == 0
    parts = parts_of(library)
    assert (parts["Backup"].label, parts["Mail"].label) == ("Recent", "Not set up")
    assert parts["Replica vault"].note == "It is 1 result behind."


def test_a_harvests_changes_are_logged_only_if_they_commit_and_its_steps_name_it(library, caplog):
    caplog.set_level(logging.INFO, "core_server")
    harvest = library.harvested()
    assert {each.harvest for each in caplog.records} == {harvest}
    assert "Gave the harvest to the agent one" in caplog.text
    caplog.clear()

    with pytest.raises(KeyError), library.database.writing() as session:
        audit(session, library.admin, "endorse", session.get(Harvest, harvest), "Never saved.")
        raise KeyError
    with library.database.writing() as session:
        add_step(session, session.scalar(select(Result)), "robot:mine")

    def robot(_assignment):
        raise HarvestryError(f"No luck with {current_harvest()}.")

    work_once(library.database, {"robot:mine": robot})

    [line] = caplog.records
    assert (line.levelname, line.harvest) == ("WARNING", harvest)
    assert line.message == f"The step robot:mine failed, and is tried again. No luck with {harvest}."
