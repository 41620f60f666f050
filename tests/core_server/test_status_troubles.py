"""What the status page says of each part that is in trouble. Reports are put straight in the database."""

from contextlib import closing
from datetime import timedelta

from sqlalchemy import select, update

from core_server.agents.revoking import revoke
from core_server.backups.models import Backup
from core_server.columns import now
from core_server.credentials.models import Holder
from core_server.credentials.services import credential_of
from core_server.fixity.models import Damage
from core_server.harvests.models import Result
from core_server.mail.models import SENDING
from core_server.mail.services import send_test
from core_server.replication.models import Replica
from core_server.status.models import Reporter
from core_server.status.overview import overview
from core_server.status.reports import changing_report, take_status
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.steps import add_step
from harvestry_common.keys import encrypt
from harvestry_common.service_status import Disk, ServiceStatus, own_version
from tests.core_server.library import Library
from tests.harvestry.doctor.patients import examined

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
ATTENTION = "Needs attention"


def disk(name="main", **changes):
    return Disk(**{"name": name, "folder": f"/{name}", "size": 10**12, "free": 10**11} | changes)


def hear(library, kind=Reporter.STORE, name="store", *, at=None, **changes):
    usual = {"clock": now(), "version": own_version(), "started_at": now(), "disks": [disk()]}
    with changing_report(library.database, kind, name, name) as report:
        take_status(report, ServiceStatus(**usual | changes), "a core")
        report.heard_at = at or report.heard_at


def said(library, title):
    [part] = [each for each in library.do(overview, library.settings) if each.title == title]
    return part.label, " ".join(part.troubles)


def check(library, title, label, words):
    found = said(library, title)
    assert found[0] == label and words in found[1]


def test_a_clock_or_a_version_that_differs_needs_attention(library):
    hear(library, clock=now() + timedelta(seconds=30))
    assert said(library, "Store") == ("Working", "")
    for clock in (now() - HOUR, now() + HOUR):
        hear(library, clock=clock)
        check(library, "Store", ATTENTION, "Set both by NTP")
    hear(library, version="0.0.0")
    check(library, "Store", ATTENTION, "Upgrade the older one")


def test_another_cores_clock_is_judged_by_this_ones(library):
    for moment, label, words in (
        (now() - timedelta(seconds=20), "Working", ""),
        (now() + HOUR, ATTENTION, "Set both by NTP"),
        (now() - HOUR, "Silent", "a clock that is behind"),
    ):
        hear(library, Reporter.CORE, "other", at=moment, clock=moment)
        check(library, "Core other", label, words)


def test_an_agents_version_is_the_one_that_it_registered_with(library):
    library.register(version="0.0.0")
    check(library, "Agent one", ATTENTION, "Upgrade the older one")
    hear(library, Reporter.AGENT, "one", version="0.0.0")

    library.register(version=own_version())

    assert said(library, "Agent one") == ("Working", "")


def test_a_revoked_agent_is_not_taken_for_one_that_has_died(library):
    library.register()
    library.do(revoke, library.settings, "one", "Its machine was sold")
    check(library, "Agent one", "Revoked", "Its machine was sold")


def test_an_agent_whose_secret_cannot_be_decrypted_is_not_taken_for_one_that_has_died(library):
    library.register()
    with library.database.writing() as session:
        credential_of(session, Holder.AGENT, "one").sealed = encrypt("a secret that has gone", "a" * 24)
    check(library, "Agent one", "Refused", "previous_logins_secret")


def test_the_store_needs_attention_until_a_loss_is_accepted(library):
    result = library.look(library.harvested(), lambda it: it.results[0].id)
    hear(library)
    with library.database.writing() as session:
        session.add(Damage(result_id=result, place="primary", file="a", harm="missing", state="lost"))

    check(library, "Store", ATTENTION, "Damage to 1 result is not mended")
    examined(library.settings.folder, "core", database=library.settings.database_url).said(
        "problem", "fixity", "1 result", "Preservation"
    )
    library.execute(update(Damage).values(state="accepted"))
    check(library, "Store", "Working", "")


def test_each_volume_is_judged_and_the_store_suffers_only_if_none_takes_files(library):
    unusable = [
        disk("gone", size=0, free=0, trouble="Mount it."),
        disk("odd", trouble="It is another store's."),
        disk("old", takes_files=False),
        disk("full", floor=10**12),
    ]
    hear(library, disks=[disk(), *unusable], replay_trouble="Its port is taken.")
    assert [said(library, f"Volume {each.name}") for each in unusable] == [
        ("Not mounted", "Mount it."),
        (ATTENTION, "It is another store's."),
        ("Read-only", ""),
        ("Full", ""),
    ]
    assert (said(library, "Store"), said(library, "Replay")) == (
        ("Working", ""),
        ("Down", "Its port is taken."),
    )

    hear(library, disks=unusable)

    check(library, "Store", ATTENTION, "None of its volumes takes files")


def test_a_replica_is_troubled_or_down_and_unknown_without_the_store(library):
    with library.database.writing() as session:
        session.add(Replica(name="vault", adapter="disk", holds_bytes=True, trouble="No room."))
    assert said(library, "Replica vault") == ("Unknown", "")
    hear(library)
    assert said(library, "Replica vault") == (ATTENTION, "No room.")
    library.execute(update(Replica).values(is_down=True, trouble="No answer."))
    assert said(library, "Replica vault") == ("Down", "No answer.")


def test_the_archive_is_judged_by_its_folder_and_its_deposits(library):
    hear(library, archive_disk=disk("archive", size=0, free=0, trouble="Mount it."))
    assert said(library, "Archive") == ("Down", "Mount it.")
    hear(library, archive_disk=disk("archive", free=0))
    check(library, "Archive", ATTENTION, "Free some space")
    hear(library, archive_adapter="soap")
    library.harvested()
    with library.database.writing() as session:
        add_step(session, session.scalar(select(Result)), "deposit")
    deposit = update(Step).filter_by(name="deposit")

    library.execute(deposit.values(started_at=now() - HOUR, message="No answer."))
    assert said(library, "Archive") == ("Working", "")
    library.execute(deposit.values(started_at=now() - 2 * DAY))
    assert said(library, "Archive") == (ATTENTION, "1 deposit began over a day ago. No answer.")
    library.execute(deposit.values(status=StepStatus.EXCEPTION, message="Refused."))
    assert said(library, "Archive") == (ATTENTION, "1 deposit failed. Refused.")


def test_mail_is_judged_by_the_messages_that_were_tried(tmp_path):
    with closing(Library(tmp_path, mail={"sender": "core@example.org"})) as library:
        for _ in range(2):
            library.do(send_test, "someone@example.org", "http://core.test")
        assert said(library, "Mail") == ("Working", "")
        sending = update(Step).filter_by(name=SENDING)

        library.execute(sending.values(started_at=now() - HOUR, message="No answer."))
        assert said(library, "Mail") == (ATTENTION, "2 messages cannot be sent yet. No answer.")
        library.execute(sending.values(status=StepStatus.EXCEPTION, message="Refused."))
        assert said(library, "Mail") == (ATTENTION, "2 messages failed. Refused.")


def test_the_latest_backup_is_judged_and_so_is_the_age_of_the_last_good_one(library):
    assert said(library, "Backup") == ("None yet", "")
    for days_ago, columns, label, words in (
        (10, {"finished_at": now()}, ATTENTION, "over a week old"),
        (4, {"finished_at": now()}, "Recent", ""),
        (3, {"finished_at": now(), "fault": "No room."}, ATTENTION, "The latest failed. No room."),
        (2, {"held_until": now() - HOUR}, ATTENTION, "cut short"),
        (1, {"held_until": now() + HOUR}, "Under way", ""),
    ):
        with library.database.writing() as session:
            session.add(Backup(place="/b", with_store=True, started_at=now() - days_ago * DAY, **columns))
        check(library, "Backup", label, words)
