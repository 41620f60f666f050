"""Every table is a record, or has a bound. docs/operating/limits.md gives the same in short."""

from datetime import timedelta
from uuid import uuid4

from sqlalchemy import func, select, update

from core_server.agents.models import Alert, Gauge, Level
from core_server.columns import now
from core_server.curator.models import CallKey
from core_server.growth import pruning
from core_server.growth.pruning import prune
from core_server.intray.models import Notification
from core_server.letters.finding import deliveries
from core_server.letters.models import Letter
from core_server.mail.models import Mail
from core_server.mail.services import cancel_mail
from core_server.migrations import all_tables
from core_server.probes import robots
from core_server.probes.services import request_check
from core_server.workflow.models import Step, StepStatus
from core_server.workflow.steps import add_step
from tests.core_server.test_mail import write, write_letter

WHY = {
    "A record, kept for good": """
        audit_entries logins letters use_counts preservation_events arks tombstones deposits pulled_copies
        erasures erased_sites erased_captures erasure_recalls takedowns damage casualties
    """,
    "A harvest or a snapshot, and what belongs to it": """
        harvests attempts amendments results reliances patch_jobs repairs repair_changes assessments tallies
        page_notes copy_sets keepings rights_clearances workflow_runs step_prerequisites listed_results
        listed_files accessions accession_files snapshots snapshot_steps snapshot_jobs domain_harvests
        found_domains
    """,
    "Entered by people, and theirs to delete": """
        agencies roles role_privileges users user_roles agents agent_agencies channels annotations
        outside_archives authorising_agents authorisations url_patterns exclusions permissions documents
        document_parts site_exclusions bandwidth_rules bandwidth_windows collections co_curators
        collection_images collection_labels collection_follows materials material_labels reference_harvests
        crawler_templates crawler_template_versions domains domain_seed_lists domain_configuration_lists
        domain_configurations memberships letter_templates profiles profile_versions thresholds
        report_mailings restrictions trap_lists venues access_rules schedules site_logins reasons flags seeds
        seed_permissions targets workflows target_workflows custom_steps
    """,
    "One row, or one for each of some other record": """
        named_locks
        parameters planning_bookmark edition restrictions_edition enforcement primary_store replicas halts
        credentials service_reports
        storage_use plans checks copies fixity_readings listings listing_headings collection_candidates
    """,
    "Deleted when the matter is settled": "tasks store_alerts affected_harvests import_blocks",
    "accounts/tokens.py: 50 for a user": "api_tokens",
    "accounts/throttle.py: ten minutes": "guesses",
    "agents/history.py: the points of its charts": "agent_samples",
    "growth/pruning.py": "call_keys agent_alerts",
    "backups/: it prunes itself": "backups",
    "intray/purging.py and growth/pruning.py": "mails notifications",
    "Those of mail, checks and audits are pruned. The rest are their subject's history": "steps",
    "fixity/scheduling.py: the last 20 of a place": "fixity_audits",
    "bulk/duties.py: 30 days": "bulk_runs bulk_refusals",
    "batch/duties.py: the inputs go after 30 days, and the run's line is a record": "batch_runs batch_inputs",
    "The file goes when imported, or after 7 days. What became of it is a record": """
        imports domain_imports domain_import_parts domain_import_refusals
    """,
}


def test_every_table_has_a_bound_or_a_reason_to_be_kept():
    stated = " ".join(WHY.values()).split()

    assert sorted(stated) == sorted(all_tables().tables), "Give a new table a bound, and say which in WHY."


def ago(days):
    return now() - timedelta(days)


def left(library, column):
    with library.database.reading() as session:
        return sorted(session.scalars(select(column)))


def test_old_keys_alerts_and_unread_notifications_go_in_batches(any_library, monkeypatch):
    library = any_library
    monkeypatch.setattr(pruning, "AT_ONCE", 2)
    library.register()
    with library.database.writing() as session:
        for days in (89, 91, 92, 93):
            session.add(CallKey(user_id=1, uuid=uuid4(), fingerprint=str(days), made_at=ago(days)))
        for message, ended in {"old": ago(366), "recent": ago(364), "open": None}.items():
            alike = {"agent_id": 1, "gauge": Gauge.DISK, "level": Level.ERROR, "began_at": ago(900)}
            session.add(Alert(message=message, ended_at=ended, **alike))
        for title, days, read in (("old", 456, None), ("newer", 454, None), ("just read", 900, now())):
            session.add(Notification(user_id=1, title=title, made_at=ago(days), read_at=read))

    assert prune(library.database)
    assert len(left(library, CallKey.fingerprint)) == 2
    assert not prune(library.database)

    assert left(library, CallKey.fingerprint) == ["89"]
    assert left(library, Alert.message) == ["open", "recent"]
    assert left(library, Notification.title) == ["just read", "newer"]


def test_cancelled_mail_goes_unless_a_letter_would_then_seem_sent(any_library):
    library = any_library
    write_letter(library, library.admin)
    for subject in ("Cancelled", "Waiting"):
        write(library, subject=subject)
    letter, cancelled, waiting = left(library, Mail.id)
    for mail in (letter, cancelled):
        library.do(cancel_mail, mail)
    prune(library.database)
    assert len(left(library, Mail.id)) == 3
    with library.database.writing() as session:
        session.execute(update(Step).values(finished_at=ago(91), not_before=ago(91)))

    prune(library.database)

    assert left(library, Mail.id) == [letter, waiting]
    assert left(library, Step.subject_id) == left(library, Mail.uuid)
    with library.database.reading() as session:
        assert not deliveries(session, session.scalars(select(Letter)).all())[1].has_gone


def test_the_steps_of_past_checks_go_and_a_harvests_stay(any_library):
    library = any_library
    library.harvested("https://example.org/")
    with library.database.writing() as session:
        session.execute(update(Step).values(status=StepStatus.COMPLETED, not_before=ago(999)))
        own = session.scalar(select(func.count(Step.id)))
        check = request_check(session, library.admin, 1)
        session.flush()
        for message, status, days in (
            ("done", StepStatus.COMPLETED, 8),
            ("failed", StepStatus.EXCEPTION, 8),
            ("lately", StepStatus.COMPLETED, 6),
            ("waiting", StepStatus.WAITING, 8),
            ("not yet read", StepStatus.EXCEPTION, 8),
        ):
            check.step = step = add_step(session, check, robots.STEP)
            step.message, step.status, step.not_before = message, status, ago(days)

    prune(library.database)

    messages = left(library, Step.message)
    assert own and len(messages) == own + 3 and {"lately", "waiting", "not yet read"} <= set(messages)
