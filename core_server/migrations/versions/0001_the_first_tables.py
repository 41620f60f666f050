"""The first tables."""

import sqlalchemy as sa
from alembic import op

from core_server.columns import BLOB, LONG_TEXT, PRECISE_TIME

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "agencies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("time_zone", sa.String(length=64), nullable=False),
        sa.Column("address", LONG_TEXT, nullable=False),
        sa.Column("phone", sa.String(length=40), nullable=False),
        sa.Column("fax", sa.String(length=40), nullable=False),
        sa.Column("email", sa.String(length=254), nullable=False),
        sa.Column("url", sa.String(length=500), nullable=False),
        sa.Column("logo_url", sa.String(length=500), nullable=False),
        sa.Column("default_type", sa.String(length=60), nullable=False),
        sa.Column("yearly_budget", sa.BigInteger(), nullable=False),
        sa.Column("keep_archived_days", sa.Integer(), nullable=True),
        sa.Column("purpose", LONG_TEXT, nullable=False),
        sa.Column("owners_contact", LONG_TEXT, nullable=False),
        sa.Column("names_curator", sa.Boolean(), nullable=False),
        sa.Column("public_key", sa.String(length=24), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agencies")),
        sa.UniqueConstraint("name", name=op.f("uq_agencies_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "agents",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("identity", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("host", LONG_TEXT, nullable=False),
        sa.Column("port", sa.Integer(), nullable=False),
        sa.Column("url", LONG_TEXT, nullable=False),
        sa.Column("version", LONG_TEXT, nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("harvesters", LONG_TEXT, nullable=False),
        sa.Column("lacks", LONG_TEXT, nullable=False),
        sa.Column("channels", LONG_TEXT, nullable=False),
        sa.Column("snapshot_slots", sa.Integer(), nullable=True),
        sa.Column("has_browser", sa.Boolean(), nullable=False),
        sa.Column("browser_trouble", LONG_TEXT, nullable=False),
        sa.Column("heard_at", PRECISE_TIME, nullable=False),
        sa.Column("free_bytes", sa.BigInteger(), nullable=False),
        sa.Column("least_free_bytes", sa.BigInteger(), nullable=False),
        sa.Column("bytes_per_second", sa.Double(), nullable=False),
        sa.Column("urls_per_second", sa.Double(), nullable=False),
        sa.Column("waiting", LONG_TEXT, nullable=False),
        sa.Column("unknown_jobs", LONG_TEXT, nullable=False),
        sa.Column("jobs", sa.Integer(), nullable=False),
        sa.Column("disk_percent", sa.Double(), nullable=True),
        sa.Column("memory_percent", sa.Double(), nullable=True),
        sa.Column("memory_bytes", sa.BigInteger(), nullable=True),
        sa.Column("processor_percent", sa.Double(), nullable=True),
        sa.Column("monitor_trouble", LONG_TEXT, nullable=False),
        sa.Column("short_of_memory", sa.Boolean(), nullable=False),
        sa.Column("capacity", sa.Integer(), nullable=True),
        sa.Column("drained_at", PRECISE_TIME, nullable=True),
        sa.Column("drained_by", LONG_TEXT, nullable=False),
        sa.Column("drain_reason", LONG_TEXT, nullable=False),
        sa.Column("emptied", sa.Boolean(), nullable=False),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
        sa.Column("revocation", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agents")),
        sa.UniqueConstraint("name", name=op.f("uq_agents_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("actor", sa.String(length=255), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=True),
        sa.Column("action", sa.String(length=60), nullable=False),
        sa.Column("subject_type", sa.String(length=40), nullable=False),
        sa.Column("subject_id", sa.Integer(), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("changes", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entries")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("audit_entries", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audit_entries_made_at"), ["made_at"], unique=False)
        batch_op.create_index(
            "ix_audit_entries_reports", ["made_at", "agency_id", "user_id", "subject_type"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_audit_entries_subject_type_subject_id"),
            ["subject_type", "subject_id"],
            unique=False,
        )

    op.create_table(
        "backups",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("place", LONG_TEXT, nullable=False),
        sa.Column("with_store", sa.Boolean(), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("held_until", PRECISE_TIME, nullable=True),
        sa.Column("finished_at", PRECISE_TIME, nullable=True),
        sa.Column("fault", LONG_TEXT, nullable=False),
        sa.Column("restored_at", PRECISE_TIME, nullable=True),
        sa.Column("compared_to", LONG_TEXT, nullable=False),
        sa.Column("compared_at", PRECISE_TIME, nullable=True),
        sa.Column("unknown_count", sa.Integer(), nullable=False),
        sa.Column("unknown_results", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_backups")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bandwidth_rules",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("time_zone", sa.String(length=64), nullable=False),
        sa.Column("minimum", sa.BigInteger(), nullable=False),
        sa.Column("max_percent", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bandwidth_rules")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bandwidth_windows",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("days", LONG_TEXT, nullable=False),
        sa.Column("starts", sa.String(length=5), nullable=False),
        sa.Column("ends", sa.String(length=5), nullable=False),
        sa.Column("bytes_per_second", sa.BigInteger(), nullable=False),
        sa.Column("early_starts", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bandwidth_windows")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "call_keys",
        sa.Column("user_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("fingerprint", sa.String(length=64), nullable=False),
        sa.Column("made_id", sa.BigInteger(), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.PrimaryKeyConstraint("user_id", "uuid", name=op.f("pk_call_keys")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("call_keys", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_call_keys_made_at"), ["made_at"], unique=False)

    op.create_table(
        "channels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=40), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_channels")),
        sa.UniqueConstraint("name", name=op.f("uq_channels_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "crawler_templates",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_crawler_templates")),
        sa.UniqueConstraint("name", name=op.f("uq_crawler_templates_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "credentials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("holder", sa.String(length=40), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("revoked_at", PRECISE_TIME, nullable=True),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("sealed", LONG_TEXT, nullable=False),
        sa.Column("next_sealed", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_credentials")),
        sa.UniqueConstraint("holder", "name", name=op.f("uq_credentials_holder_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "edition",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("listed_version", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("content", BLOB, nullable=False),
        sa.Column("renewed_at", PRECISE_TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_edition")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "enforcement",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("issued", sa.BigInteger(), nullable=False),
        sa.Column("confirmed", sa.BigInteger(), nullable=False),
        sa.Column("confirmed_at", PRECISE_TIME, nullable=True),
        sa.Column("trouble", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_enforcement")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "guesses",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name_hash", sa.String(length=64), nullable=False),
        sa.Column("source", sa.String(length=64), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_guesses")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("guesses", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_guesses_made_at"), ["made_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_guesses_name_hash"), ["name_hash"], unique=False)
        batch_op.create_index(batch_op.f("ix_guesses_source"), ["source"], unique=False)

    op.create_table(
        "halts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("what", sa.String(length=40), nullable=False),
        sa.Column("imposed_by", LONG_TEXT, nullable=False),
        sa.Column("imposed_at", PRECISE_TIME, nullable=False),
        sa.Column("reason", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_halts")),
        sa.UniqueConstraint("what", name=op.f("uq_halts_what")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "listed_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("name", sa.String(length=300), nullable=False),
        sa.Column("filename", sa.String(length=330), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_listed_files")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("listed_files", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_listed_files_filename"), ["filename"], unique=False)
        batch_op.create_index(batch_op.f("ix_listed_files_result_id"), ["result_id"], unique=False)

    op.create_table(
        "listed_results",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.PrimaryKeyConstraint("result_id", name=op.f("pk_listed_results")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "named_locks",
        sa.Column("name", sa.String(length=40), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_named_locks")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "parameters",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("parameter_values", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_parameters")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "planning_bookmark",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_planning_bookmark")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "primary_store",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("holdings", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("store", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("term", sa.Integer(), nullable=False),
        sa.Column("must_confirm", sa.Integer(), nullable=False),
        sa.Column("policy_changed", sa.Boolean(), nullable=False),
        sa.Column("is_new", sa.Boolean(), nullable=False),
        sa.Column("compared_through", sa.Uuid(native_uuid=False), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_primary_store")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "replicas",
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("adapter", sa.String(length=60), nullable=False),
        sa.Column("holds_bytes", sa.Boolean(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("trouble", LONG_TEXT, nullable=False),
        sa.Column("trouble_since", PRECISE_TIME, nullable=True),
        sa.Column("is_down", sa.Boolean(), nullable=False),
        sa.Column("retry_at", PRECISE_TIME, nullable=True),
        sa.Column("batches", LONG_TEXT, nullable=False),
        sa.Column("filling", sa.String(length=80), nullable=False),
        sa.Column("enrolled_through", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("enrolled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_replicas")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "restrictions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("pattern", LONG_TEXT, nullable=False),
        sa.Column("host", sa.String(length=255), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("reason", sa.String(length=500), nullable=False),
        sa.Column("dated", sa.Date(), nullable=False),
        sa.Column("search_text", LONG_TEXT, nullable=False),
        sa.Column("added_at", PRECISE_TIME, nullable=False),
        sa.Column("added_by", sa.String(length=255), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_restrictions")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("restrictions", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_restrictions_host"), ["host"], unique=False)
        batch_op.create_index(batch_op.f("ix_restrictions_kind_id"), ["kind", "id"], unique=False)

    op.create_table(
        "restrictions_edition",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Uuid(native_uuid=False), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_restrictions_edition")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "service_reports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("mark", sa.String(length=60), nullable=False),
        sa.Column("name", LONG_TEXT, nullable=False),
        sa.Column("heard_at", PRECISE_TIME, nullable=True),
        sa.Column("heard_by", sa.String(length=60), nullable=False),
        sa.Column("content", LONG_TEXT, nullable=False),
        sa.Column("warnings", LONG_TEXT, nullable=False),
        sa.Column("trouble", LONG_TEXT, nullable=False),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_service_reports")),
        sa.UniqueConstraint("kind", "mark", name=op.f("uq_service_reports_kind_mark")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job_key", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("subject_type", sa.String(length=40), nullable=False),
        sa.Column("subject_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=True),
        sa.Column("workflow", sa.String(length=40), nullable=False),
        sa.Column("before_archiving", sa.Boolean(), nullable=False),
        sa.Column("human", sa.Boolean(), nullable=False),
        sa.Column("parameters", LONG_TEXT, nullable=False),
        sa.Column("status", sa.String(length=40), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("not_before", PRECISE_TIME, nullable=False),
        sa.Column("lease_token", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("lease_until", PRECISE_TIME, nullable=True),
        sa.Column("started_at", PRECISE_TIME, nullable=True),
        sa.Column("finished_at", PRECISE_TIME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_steps")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("steps", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_steps_name_status_agency_id_id"),
            ["name", "status", "agency_id", "id"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_steps_status_name_not_before"), ["status", "name", "not_before"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_steps_subject_id"), ["subject_id"], unique=False)

    op.create_table(
        "store_alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trouble", sa.String(length=100), nullable=False),
        sa.Column("calm_since", PRECISE_TIME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_store_alerts")),
        sa.UniqueConstraint("trouble", name=op.f("uq_store_alerts_trouble")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "trap_lists",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=100), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("lines", LONG_TEXT, nullable=False),
        sa.Column("added_at", PRECISE_TIME, nullable=False),
        sa.Column("added_by", sa.String(length=255), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trap_lists")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "use_counts",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("collection_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("times", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("day", "collection_id", "kind", name=op.f("pk_use_counts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "agent_agencies",
        sa.Column("agent_id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_agent_agencies_agency_id")),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_agent_agencies_agent_id")),
        sa.PrimaryKeyConstraint("agent_id", "agency_id", name=op.f("pk_agent_agencies")),
    )
    with op.batch_alter_table("agent_agencies", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_agent_agencies_agency_id"), ["agency_id"], unique=False)

    op.create_table(
        "agent_alerts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agent_id", sa.Integer(), nullable=False),
        sa.Column("gauge", sa.String(length=40), nullable=False),
        sa.Column("level", sa.String(length=40), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("began_at", PRECISE_TIME, nullable=False),
        sa.Column("is_relapse", sa.Boolean(), nullable=False),
        sa.Column("calm_since", PRECISE_TIME, nullable=True),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_agent_alerts_agent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agent_alerts")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("agent_alerts", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_agent_alerts_agent_id_began_at"), ["agent_id", "began_at"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_agent_alerts_ended_at"), ["ended_at"], unique=False)

    op.create_table(
        "agent_samples",
        sa.Column("agent_id", sa.Integer(), nullable=False),
        sa.Column("step_seconds", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("starts_at", PRECISE_TIME, nullable=False),
        sa.Column("heartbeats", sa.Integer(), nullable=False),
        sa.Column("seconds_heard", sa.Double(), nullable=False),
        sa.Column("bytes_per_second", sa.Double(), nullable=False),
        sa.Column("urls_per_second", sa.Double(), nullable=False),
        sa.Column("disk_percent", sa.Double(), nullable=True),
        sa.Column("memory_percent", sa.Double(), nullable=True),
        sa.Column("processor_percent", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_agent_samples_agent_id")),
        sa.PrimaryKeyConstraint("agent_id", "step_seconds", "starts_at", name=op.f("pk_agent_samples")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "authorisations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(length=200), nullable=False),
        sa.Column("folded_title", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("order_number", sa.String(length=50), nullable=False),
        sa.Column("notes", LONG_TEXT, nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_authorisations_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_authorisations")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("authorisations", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_authorisations_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_authorisations_folded_title"), ["folded_title"], unique=False)

    op.create_table(
        "authorising_agents",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("folded_name", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("contact", sa.String(length=200), nullable=False),
        sa.Column("email", sa.String(length=254), nullable=False),
        sa.Column("phone", sa.String(length=40), nullable=False),
        sa.Column("fax", sa.String(length=40), nullable=False),
        sa.Column("address", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_authorising_agents_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_authorising_agents")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("authorising_agents", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_authorising_agents_folded_name"), ["folded_name"], unique=False)
        batch_op.create_index(batch_op.f("ix_authorising_agents_name"), ["name"], unique=False)

    op.create_table(
        "crawler_template_versions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("template_id", sa.Integer(), nullable=True),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("text", LONG_TEXT, nullable=False),
        sa.Column("made_by", sa.String(length=255), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["template_id"], ["crawler_templates.id"], name=op.f("fk_crawler_template_versions_template_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_crawler_template_versions")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("crawler_template_versions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_crawler_template_versions_template_id"), ["template_id"], unique=False
        )

    op.create_table(
        "custom_steps",
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("defined_at", PRECISE_TIME, nullable=False),
        sa.Column("asked_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_custom_steps_agency_id")),
        sa.PrimaryKeyConstraint("agency_id", "name", name=op.f("pk_custom_steps")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "domains",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=253), nullable=False),
        sa.Column("unicode_name", sa.String(length=253), nullable=True),
        sa.Column("added_on", sa.Date(), nullable=False),
        sa.Column("import_id", sa.Integer(), nullable=True),
        sa.Column("found", sa.Boolean(), nullable=False),
        sa.Column("seeds", LONG_TEXT, nullable=True),
        sa.Column("traps", LONG_TEXT, nullable=True),
        sa.Column("alias_of_id", sa.Integer(), nullable=True),
        sa.Column("alias_until", PRECISE_TIME, nullable=True),
        sa.Column("opted_out_on", sa.Date(), nullable=True),
        sa.Column("opt_out_reason", LONG_TEXT, nullable=True),
        sa.Column("opt_out_recorded_by", sa.String(length=255), nullable=True),
        sa.Column("last_harvested_at", PRECISE_TIME, nullable=True),
        sa.Column("last_reason", sa.String(length=40), nullable=True),
        sa.Column("last_documents", sa.BigInteger(), nullable=True),
        sa.Column("last_bytes", sa.BigInteger(), nullable=True),
        sa.Column("best_documents", sa.BigInteger(), nullable=True),
        sa.Column("best_bytes", sa.BigInteger(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_domains_agency_id")),
        sa.ForeignKeyConstraint(["alias_of_id"], ["domains.id"], name=op.f("fk_domains_alias_of_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_domains")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_domains_agency_id_name")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("domains", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_domains_agency_id_id"), ["agency_id", "id"], unique=False)
        batch_op.create_index(batch_op.f("ix_domains_alias_of_id"), ["alias_of_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_domains_opted_out_on"), ["opted_out_on"], unique=False)

    op.create_table(
        "flags",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("colour", sa.String(length=7), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_flags_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_flags")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_flags_agency_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "letter_templates",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("subject", sa.String(length=200), nullable=False),
        sa.Column("body", LONG_TEXT, nullable=False),
        sa.Column("sender", sa.String(length=254), nullable=False),
        sa.Column("reply_to", sa.String(length=254), nullable=False),
        sa.Column("cc", sa.String(length=500), nullable=False),
        sa.Column("bcc", sa.String(length=500), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_letter_templates_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_letter_templates")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_letter_templates_agency_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "outside_archives",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("name", sa.String(length=100), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=True),
        sa.Column("secret_sha256", sa.String(length=64), nullable=False),
        sa.Column("granted_by", sa.String(length=255), nullable=False),
        sa.Column("granted_at", PRECISE_TIME, nullable=False),
        sa.Column("revoked_at", PRECISE_TIME, nullable=True),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("ledger", sa.Uuid(native_uuid=False), nullable=True),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_outside_archives_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outside_archives")),
        sa.UniqueConstraint("uuid", name=op.f("uq_outside_archives_uuid")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "profiles",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("settings", LONG_TEXT, nullable=False),
        sa.Column("template_id", sa.Integer(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_profiles_agency_id")),
        sa.ForeignKeyConstraint(
            ["template_id"], ["crawler_templates.id"], name=op.f("fk_profiles_template_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_profiles")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_profiles_agency_id_name")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("profiles", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_profiles_template_id"), ["template_id"], unique=False)

    op.create_table(
        "reasons",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("for_targets", sa.Boolean(), nullable=False),
        sa.Column("for_harvests", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_reasons_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reasons")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_reasons_agency_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "roles",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_roles_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_roles")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_roles_agency_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "site_exclusions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("pattern", LONG_TEXT, nullable=False),
        sa.Column("reason", sa.String(length=500), nullable=False),
        sa.Column("made_by", sa.String(length=255), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("lifted_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_site_exclusions_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_site_exclusions")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("site_exclusions", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_site_exclusions_agency_id"), ["agency_id"], unique=False)

    op.create_table(
        "step_prerequisites",
        sa.Column("step_id", sa.Integer(), nullable=False),
        sa.Column("prerequisite_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["prerequisite_id"], ["steps.id"], name=op.f("fk_step_prerequisites_prerequisite_id")
        ),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_step_prerequisites_step_id")),
        sa.PrimaryKeyConstraint("step_id", "prerequisite_id", name=op.f("pk_step_prerequisites")),
    )
    with op.batch_alter_table("step_prerequisites", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_step_prerequisites_prerequisite_id"), ["prerequisite_id"], unique=False
        )

    op.create_table(
        "storage_use",
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("year", sa.Integer(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_storage_use_agency_id")),
        sa.PrimaryKeyConstraint("agency_id", "year", name=op.f("pk_storage_use")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "takedowns",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("everywhere", sa.Boolean(), nullable=False),
        sa.Column("reason", LONG_TEXT, nullable=False),
        sa.Column("made_by", sa.String(length=255), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("undone_at", PRECISE_TIME, nullable=True),
        sa.Column("needs_version", sa.BigInteger(), nullable=False),
        sa.Column("site", LONG_TEXT, nullable=False),
        sa.Column("one_url", sa.Boolean(), nullable=False),
        sa.Column("place", LONG_TEXT, nullable=False),
        sa.Column("place_digest", sa.String(length=64), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_takedowns_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_takedowns")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("takedowns", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_takedowns_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_takedowns_place_digest"), ["place_digest"], unique=False)

    op.create_table(
        "thresholds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=100), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("lowest", sa.Double(), nullable=True),
        sa.Column("highest", sa.Double(), nullable=True),
        sa.Column("fall", sa.Double(), nullable=True),
        sa.Column("rise", sa.Double(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_thresholds_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_thresholds")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_thresholds_agency_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("username", sa.String(length=80), nullable=False),
        sa.Column("password_hash", sa.String(length=255), nullable=False),
        sa.Column("must_change_password", sa.Boolean(), nullable=False),
        sa.Column("in_directory", sa.Boolean(), nullable=False),
        sa.Column("full_name", sa.String(length=200), nullable=False),
        sa.Column("email", sa.String(length=254), nullable=False),
        sa.Column("phone", sa.String(length=40), nullable=False),
        sa.Column("address", LONG_TEXT, nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("deactivated_at", PRECISE_TIME, nullable=True),
        sa.Column("tasks_by_email", sa.Boolean(), nullable=False),
        sa.Column("notifications_by_email", sa.Boolean(), nullable=False),
        sa.Column("general_notifications", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_users_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("username", name=op.f("uq_users_username")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "venues",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("networks", LONG_TEXT, nullable=False),
        sa.Column("directions", LONG_TEXT, nullable=False),
        sa.Column("login_url", sa.String(length=500), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_venues_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_venues")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("venues", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_venues_agency_id"), ["agency_id"], unique=False)

    op.create_table(
        "workflows",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=40), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("plan", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_workflows_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workflows")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_workflows_agency_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "access_rules",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("level", sa.String(length=40), nullable=False),
        sa.Column("venue_id", sa.Integer(), nullable=True),
        sa.Column("readers", sa.Integer(), nullable=False),
        sa.Column("opens_on", sa.Date(), nullable=True),
        sa.Column("note", LONG_TEXT, nullable=False),
        sa.Column("site", LONG_TEXT, nullable=False),
        sa.Column("one_url", sa.Boolean(), nullable=False),
        sa.Column("place", LONG_TEXT, nullable=False),
        sa.Column("place_digest", sa.String(length=64), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_access_rules_agency_id")),
        sa.ForeignKeyConstraint(["venue_id"], ["venues.id"], name=op.f("fk_access_rules_venue_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_access_rules")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("access_rules", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_access_rules_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_access_rules_place_digest"), ["place_digest"], unique=False)
        batch_op.create_index(batch_op.f("ix_access_rules_venue_id"), ["venue_id"], unique=False)

    op.create_table(
        "annotations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("subject_type", sa.String(length=40), nullable=False),
        sa.Column("subject_id", sa.Integer(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("note", LONG_TEXT, nullable=False),
        sa.Column("alert", sa.Boolean(), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name=op.f("fk_annotations_author_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_annotations")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("annotations", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_annotations_subject_type_subject_id"), ["subject_type", "subject_id"], unique=False
        )

    op.create_table(
        "api_tokens",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=80), nullable=False),
        sa.Column("token_hash", sa.String(length=64), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("used_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_api_tokens_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_api_tokens")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_api_tokens_token_hash")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("api_tokens", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_api_tokens_user_id"), ["user_id"], unique=False)

    op.create_table(
        "batch_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("spans_agencies", sa.Boolean(), nullable=False),
        sa.Column("job", sa.String(length=255), nullable=False),
        sa.Column("title", sa.String(length=255), nullable=False),
        sa.Column("arguments", LONG_TEXT, nullable=False),
        sa.Column("names", LONG_TEXT, nullable=False),
        sa.Column("as_repaired", sa.Boolean(), nullable=False),
        sa.Column("chosen", LONG_TEXT, nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.Column("files", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("files_done", sa.BigInteger(), nullable=False),
        sa.Column("bytes_done", sa.BigInteger(), nullable=False),
        sa.Column("files_failed", sa.BigInteger(), nullable=False),
        sa.Column("output_rows", sa.BigInteger(), nullable=False),
        sa.Column("output_bytes", sa.BigInteger(), nullable=False),
        sa.Column("suffix", sa.String(length=10), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_batch_runs_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_batch_runs_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batch_runs")),
        sa.UniqueConstraint("uuid", name=op.f("uq_batch_runs_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("batch_runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_batch_runs_ended_at"), ["ended_at"], unique=False)

    op.create_table(
        "bulk_runs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("action", sa.String(length=40), nullable=False),
        sa.Column("details", LONG_TEXT, nullable=False),
        sa.Column("target_ids", LONG_TEXT, nullable=False),
        sa.Column("list_query", LONG_TEXT, nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("unchanged", sa.Integer(), nullable=False),
        sa.Column("refused", sa.Integer(), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_bulk_runs_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_bulk_runs_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bulk_runs")),
        sa.UniqueConstraint("uuid", name=op.f("uq_bulk_runs_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("bulk_runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_bulk_runs_ended_at"), ["ended_at"], unique=False)

    op.create_table(
        "collections",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("rights_statement", LONG_TEXT, nullable=False),
        sa.Column("agreement_url", sa.String(length=500), nullable=False),
        sa.Column("search_text", LONG_TEXT, nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("updated_at", PRECISE_TIME, nullable=False),
        sa.Column("published_at", PRECISE_TIME, nullable=True),
        sa.Column("deleted_at", PRECISE_TIME, nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_collections_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_collections_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collections")),
        sa.UniqueConstraint("uuid", name=op.f("uq_collections_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("collections", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_collections_agency_id_name"), ["agency_id", "name"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_collections_owner_id"), ["owner_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_collections_state_name"), ["state", "name"], unique=False)

    op.create_table(
        "domain_configurations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("domain_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("is_default", sa.Boolean(), nullable=False),
        sa.Column("profile_id", sa.Integer(), nullable=True),
        sa.Column("max_documents", sa.BigInteger(), nullable=False),
        sa.Column("max_bytes", sa.BigInteger(), nullable=False),
        sa.Column("with_domain_seeds", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["domain_id"], ["domains.id"], name=op.f("fk_domain_configurations_domain_id")
        ),
        sa.ForeignKeyConstraint(
            ["profile_id"], ["profiles.id"], name=op.f("fk_domain_configurations_profile_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_domain_configurations")),
        sa.UniqueConstraint("domain_id", "name", name=op.f("uq_domain_configurations_domain_id_name")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("domain_configurations", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_domain_configurations_profile_id"), ["profile_id"], unique=False)

    op.create_table(
        "domain_imports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("file_name", sa.String(length=255), nullable=False),
        sa.Column("uploaded_at", PRECISE_TIME, nullable=False),
        sa.Column("has_file", sa.Boolean(), nullable=False),
        sa.Column("chosen_column", sa.String(length=200), nullable=False),
        sa.Column("sheet", sa.String(length=200), nullable=False),
        sa.Column("opt_out_reason", LONG_TEXT, nullable=False),
        sa.Column("opted_out_on", sa.Date(), nullable=True),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("problem", LONG_TEXT, nullable=False),
        sa.Column("lease", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("heard_at", PRECISE_TIME, nullable=True),
        sa.Column("starts", sa.Integer(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("done_to", sa.String(length=253), nullable=False),
        sa.Column("counts", LONG_TEXT, nullable=False),
        sa.Column("notes", LONG_TEXT, nullable=False),
        sa.Column("sample", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_domain_imports_agency_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_domain_imports_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_domain_imports")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("domain_imports", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_domain_imports_agency_id"), ["agency_id"], unique=False)

    op.create_table(
        "domain_seed_lists",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("domain_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("seeds", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["domain_id"], ["domains.id"], name=op.f("fk_domain_seed_lists_domain_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_domain_seed_lists")),
        sa.UniqueConstraint("domain_id", "name", name=op.f("uq_domain_seed_lists_domain_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "erasures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("everywhere", sa.Boolean(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=True),
        sa.Column("last_day", sa.Date(), nullable=True),
        sa.Column("ground", LONG_TEXT, nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("requester_id", sa.Integer(), nullable=False),
        sa.Column("requested_by", sa.String(length=255), nullable=False),
        sa.Column("requested_at", PRECISE_TIME, nullable=False),
        sa.Column("decided_by", sa.String(length=255), nullable=False),
        sa.Column("decided_at", PRECISE_TIME, nullable=True),
        sa.Column("erased_at", PRECISE_TIME, nullable=True),
        sa.Column("listing", sa.Integer(), nullable=False),
        sa.Column("searched_through", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("captures", sa.Integer(), nullable=False),
        sa.Column("reaches_others", sa.Boolean(), nullable=False),
        sa.Column("left_with_others", sa.Integer(), nullable=False),
        sa.Column("unsearched", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_erasures_agency_id")),
        sa.ForeignKeyConstraint(["requester_id"], ["users.id"], name=op.f("fk_erasures_requester_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_erasures")),
        sa.UniqueConstraint("uuid", name=op.f("uq_erasures_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("erasures", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_erasures_agency_id"), ["agency_id"], unique=False)

    op.create_table(
        "imports",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("file_name", sa.String(length=255), nullable=False),
        sa.Column("content", BLOB, nullable=False),
        sa.Column("uploaded_at", PRECISE_TIME, nullable=False),
        sa.Column("sheet", sa.String(length=255), nullable=False),
        sa.Column("mapping", LONG_TEXT, nullable=False),
        sa.Column("defaults", LONG_TEXT, nullable=False),
        sa.Column("imported_at", PRECISE_TIME, nullable=True),
        sa.Column("made", sa.Integer(), nullable=False),
        sa.Column("already_there", sa.Integer(), nullable=False),
        sa.Column("first_target", sa.Integer(), nullable=False),
        sa.Column("last_target", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_imports_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_imports_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("imports", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_imports_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_imports_imported_at"), ["imported_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_imports_owner_id"), ["owner_id"], unique=False)

    op.create_table(
        "logins",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("token_hash", sa.String(length=64), nullable=False),
        sa.Column("form_token", sa.String(length=64), nullable=False),
        sa.Column("address", sa.String(length=64), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("last_seen_at", PRECISE_TIME, nullable=False),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.Column("timed_out", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_logins_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_logins")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_logins_token_hash")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("logins", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_logins_ended_at_last_seen_at"), ["ended_at", "last_seen_at"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_logins_started_at"), ["started_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_logins_user_id"), ["user_id"], unique=False)

    op.create_table(
        "mails",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("sender", LONG_TEXT, nullable=False),
        sa.Column("recipients", LONG_TEXT, nullable=False),
        sa.Column("subject", LONG_TEXT, nullable=False),
        sa.Column("message", BLOB, nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("writer_id", sa.Integer(), nullable=True),
        sa.Column("writer_path", sa.String(length=200), nullable=False),
        sa.Column("sent_at", PRECISE_TIME, nullable=True),
        sa.Column("accepted", LONG_TEXT, nullable=False),
        sa.Column("handed_under", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("delay_reported", sa.Boolean(), nullable=False),
        sa.Column("failure_reported", sa.Boolean(), nullable=False),
        sa.Column("cancellation_to_report", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_mails_agency_id")),
        sa.ForeignKeyConstraint(["writer_id"], ["users.id"], name=op.f("fk_mails_writer_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_mails")),
        sa.UniqueConstraint("uuid", name=op.f("uq_mails_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("mails", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_mails_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_mails_cancellation_to_report"), ["cancellation_to_report"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_mails_sent_at"), ["sent_at"], unique=False)

    op.create_table(
        "notifications",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(length=400), nullable=False),
        sa.Column("body", LONG_TEXT, nullable=False),
        sa.Column("path", sa.String(length=200), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("read_at", PRECISE_TIME, nullable=True),
        sa.Column("to_mail", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_notifications_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notifications")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("notifications", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_notifications_to_mail"), ["to_mail"], unique=False)
        batch_op.create_index(batch_op.f("ix_notifications_user_id"), ["user_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_notifications_user_id_read_at"), ["user_id", "read_at"], unique=False
        )

    op.create_table(
        "permissions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("authorisation_id", sa.Integer(), nullable=False),
        sa.Column("authorising_agent_id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("status", sa.String(length=40), nullable=False),
        sa.Column("quick_pick", sa.String(length=32), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("ends_on", sa.Date(), nullable=True),
        sa.Column("scheme", sa.String(length=40), nullable=False),
        sa.Column("owner_notified_on", sa.Date(), nullable=True),
        sa.Column("waives_robots", sa.Boolean(), nullable=False),
        sa.Column("access_status", sa.String(length=40), nullable=False),
        sa.Column("evidence", LONG_TEXT, nullable=False),
        sa.Column("requested_on", sa.Date(), nullable=True),
        sa.Column("granted_on", sa.Date(), nullable=True),
        sa.Column("open_access_on", sa.Date(), nullable=True),
        sa.Column("available", sa.Boolean(), nullable=False),
        sa.Column("special_restrictions", LONG_TEXT, nullable=False),
        sa.Column("copyright_statement", LONG_TEXT, nullable=False),
        sa.Column("copyright_url", sa.String(length=500), nullable=False),
        sa.Column("file_reference", sa.String(length=200), nullable=False),
        sa.Column("warned_of", sa.Date(), nullable=True),
        sa.Column("reopened", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["authorisation_id"], ["authorisations.id"], name=op.f("fk_permissions_authorisation_id")
        ),
        sa.ForeignKeyConstraint(
            ["authorising_agent_id"],
            ["authorising_agents.id"],
            name=op.f("fk_permissions_authorising_agent_id"),
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_permissions")),
        sa.UniqueConstraint("uuid", name=op.f("uq_permissions_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("permissions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_permissions_authorisation_id"), ["authorisation_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_permissions_authorising_agent_id"), ["authorising_agent_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_permissions_ends_on"), ["ends_on"], unique=False)
        batch_op.create_index(batch_op.f("ix_permissions_quick_pick"), ["quick_pick"], unique=False)

    op.create_table(
        "profile_versions",
        sa.Column("profile_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("settings", LONG_TEXT, nullable=False),
        sa.Column("made_by", sa.String(length=255), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["profile_id"], ["profiles.id"], name=op.f("fk_profile_versions_profile_id")),
        sa.PrimaryKeyConstraint("profile_id", "version", name=op.f("pk_profile_versions")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "report_mailings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=True),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("subject", sa.String(length=200), nullable=False),
        sa.Column("recipients", LONG_TEXT, nullable=False),
        sa.Column("note", LONG_TEXT, nullable=False),
        sa.Column("file_type", sa.String(length=40), nullable=False),
        sa.Column("report", sa.String(length=60), nullable=False),
        sa.Column("span", sa.String(length=40), nullable=False),
        sa.Column("criteria", LONG_TEXT, nullable=False),
        sa.Column("frequency", sa.String(length=40), nullable=False),
        sa.Column("cron", sa.String(length=255), nullable=False),
        sa.Column("time_zone", sa.String(length=64), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("ends_on", sa.Date(), nullable=True),
        sa.Column("next_at", PRECISE_TIME, nullable=True),
        sa.Column("sent_at", PRECISE_TIME, nullable=True),
        sa.Column("trouble", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_report_mailings_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_report_mailings_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_report_mailings")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("report_mailings", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_report_mailings_next_at"), ["next_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_report_mailings_owner_id"), ["owner_id"], unique=False)

    op.create_table(
        "role_privileges",
        sa.Column("role_id", sa.Integer(), nullable=False),
        sa.Column("privilege", sa.String(length=40), nullable=False),
        sa.Column("scope", sa.String(length=40), nullable=False),
        sa.ForeignKeyConstraint(["role_id"], ["roles.id"], name=op.f("fk_role_privileges_role_id")),
        sa.PrimaryKeyConstraint("role_id", "privilege", name=op.f("pk_role_privileges")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "targets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("is_group", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("name", sa.String(length=255), nullable=False),
        sa.Column("description", LONG_TEXT, nullable=False),
        sa.Column("reference", sa.String(length=50), nullable=False),
        sa.Column("search_text", LONG_TEXT, nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("profile_id", sa.Integer(), nullable=False),
        sa.Column("overrides", LONG_TEXT, nullable=False),
        sa.Column("profile_note", LONG_TEXT, nullable=False),
        sa.Column("repeat_prunes", sa.Boolean(), nullable=False),
        sa.Column("run_on_approval", sa.Boolean(), nullable=False),
        sa.Column("may_start_early", sa.Boolean(), nullable=False),
        sa.Column("channel", sa.String(length=40), nullable=False),
        sa.Column("purpose", LONG_TEXT, nullable=False),
        sa.Column("public_key", sa.String(length=24), nullable=False),
        sa.Column("dublin_core", LONG_TEXT, nullable=False),
        sa.Column("selected_at", PRECISE_TIME, nullable=True),
        sa.Column("selection_type", sa.String(length=60), nullable=False),
        sa.Column("selection_note", LONG_TEXT, nullable=False),
        sa.Column("evaluation_note", LONG_TEXT, nullable=False),
        sa.Column("harvest_type", sa.String(length=60), nullable=False),
        sa.Column("note_to_archivists", LONG_TEXT, nullable=False),
        sa.Column("access_zone", sa.String(length=40), nullable=False),
        sa.Column("displayed", sa.Boolean(), nullable=False),
        sa.Column("display_note", LONG_TEXT, nullable=False),
        sa.Column("reason_id", sa.Integer(), nullable=True),
        sa.Column("rejected_at", PRECISE_TIME, nullable=True),
        sa.Column("group_type", sa.String(length=40), nullable=False),
        sa.Column("one_package", sa.Boolean(), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=True),
        sa.Column("ends_on", sa.Date(), nullable=True),
        sa.Column("ownership", LONG_TEXT, nullable=False),
        sa.Column("snapshot_id", sa.Integer(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_targets_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_targets_owner_id")),
        sa.ForeignKeyConstraint(["profile_id"], ["profiles.id"], name=op.f("fk_targets_profile_id")),
        sa.ForeignKeyConstraint(["reason_id"], ["reasons.id"], name=op.f("fk_targets_reason_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_targets")),
        sa.UniqueConstraint("agency_id", "is_group", "name", name=op.f("uq_targets_agency_id_is_group_name")),
        sa.UniqueConstraint("uuid", name=op.f("uq_targets_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("targets", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_targets_agency_id_is_group_id"), ["agency_id", "is_group", "id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_targets_agency_id_is_group_owner_id"),
            ["agency_id", "is_group", "owner_id"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_targets_agency_id_is_group_state"),
            ["agency_id", "is_group", "state"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_targets_is_group_id"), ["is_group", "id"], unique=False)
        batch_op.create_index(batch_op.f("ix_targets_is_group_name"), ["is_group", "name"], unique=False)
        batch_op.create_index(batch_op.f("ix_targets_is_group_state"), ["is_group", "state"], unique=False)
        batch_op.create_index(batch_op.f("ix_targets_owner_id"), ["owner_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_targets_profile_id"), ["profile_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_targets_public_key"), ["public_key"], unique=False)
        batch_op.create_index(batch_op.f("ix_targets_reason_id"), ["reason_id"], unique=False)
        batch_op.create_index("ix_targets_rejections", ["rejected_at"], unique=False)
        batch_op.create_index(
            "ix_targets_reports",
            ["created_at", "agency_id", "owner_id", "is_group", "snapshot_id"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_targets_run_on_approval_state"), ["run_on_approval", "state"], unique=False
        )

    op.create_table(
        "tasks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("step_id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=True),
        sa.Column("privilege", sa.String(length=40), nullable=False),
        sa.Column("role_id", sa.Integer(), nullable=True),
        sa.Column("title", sa.String(length=400), nullable=False),
        sa.Column("path", sa.String(length=200), nullable=False),
        sa.Column("claimant_id", sa.Integer(), nullable=True),
        sa.Column("raised_at", PRECISE_TIME, nullable=False),
        sa.Column("to_mail", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_tasks_agency_id")),
        sa.ForeignKeyConstraint(["claimant_id"], ["users.id"], name=op.f("fk_tasks_claimant_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_tasks_owner_id")),
        sa.ForeignKeyConstraint(["step_id"], ["steps.id"], name=op.f("fk_tasks_step_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tasks")),
        sa.UniqueConstraint("step_id", name=op.f("uq_tasks_step_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("tasks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_tasks_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_tasks_claimant_id_agency_id_privilege_owner_id"),
            ["claimant_id", "agency_id", "privilege", "owner_id"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_tasks_to_mail"), ["to_mail"], unique=False)

    op.create_table(
        "user_roles",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("role_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["role_id"], ["roles.id"], name=op.f("fk_user_roles_role_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_user_roles_user_id")),
        sa.PrimaryKeyConstraint("user_id", "role_id", name=op.f("pk_user_roles")),
    )
    with op.batch_alter_table("user_roles", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_user_roles_role_id"), ["role_id"], unique=False)

    op.create_table(
        "batch_inputs",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["batch_runs.id"], name=op.f("fk_batch_inputs_run_id")),
        sa.PrimaryKeyConstraint("run_id", "result_id", name=op.f("pk_batch_inputs")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bulk_refusals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=255), nullable=False),
        sa.Column("reason", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["bulk_runs.id"], name=op.f("fk_bulk_refusals_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bulk_refusals")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("bulk_refusals", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_bulk_refusals_run_id"), ["run_id"], unique=False)

    op.create_table(
        "checks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("due_at", PRECISE_TIME, nullable=False),
        sa.Column("step_id", sa.Integer(), nullable=True),
        sa.Column("tell_id", sa.Integer(), nullable=True),
        sa.Column("checked_at", PRECISE_TIME, nullable=True),
        sa.Column("agent_name", LONG_TEXT, nullable=False),
        sa.Column("found", LONG_TEXT, nullable=False),
        sa.Column("failure", LONG_TEXT, nullable=False),
        sa.Column("problem_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(
            ["step_id"], ["steps.id"], name=op.f("fk_checks_step_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["target_id"], ["targets.id"], name=op.f("fk_checks_target_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["tell_id"], ["users.id"], name=op.f("fk_checks_tell_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_checks")),
        sa.UniqueConstraint("target_id", name=op.f("uq_checks_target_id")),
        sa.UniqueConstraint("uuid", name=op.f("uq_checks_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("checks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_checks_problem_at"), ["problem_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_checks_state_due_at"), ["state", "due_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_checks_step_id"), ["step_id"], unique=False)

    op.create_table(
        "co_curators",
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_co_curators_collection_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_co_curators_user_id")),
        sa.PrimaryKeyConstraint("collection_id", "user_id", name=op.f("pk_co_curators")),
    )
    with op.batch_alter_table("co_curators", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_co_curators_user_id"), ["user_id"], unique=False)

    op.create_table(
        "collection_images",
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("media_type", sa.String(length=40), nullable=False),
        sa.Column("alt_text", sa.String(length=200), nullable=False),
        sa.Column("content", BLOB, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_collection_images_collection_id")
        ),
        sa.PrimaryKeyConstraint("collection_id", name=op.f("pk_collection_images")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "collection_labels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=80), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_collection_labels_collection_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collection_labels")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("collection_labels", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_collection_labels_collection_id"), ["collection_id"], unique=False
        )

    op.create_table(
        "documents",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("description", sa.String(length=200), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("added_by", sa.String(length=255), nullable=False),
        sa.Column("added_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_documents_permission_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_documents")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("documents", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_documents_permission_id"), ["permission_id"], unique=False)

    op.create_table(
        "domain_configuration_lists",
        sa.Column("configuration_id", sa.Integer(), nullable=False),
        sa.Column("seed_list_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["configuration_id"],
            ["domain_configurations.id"],
            name=op.f("fk_domain_configuration_lists_configuration_id"),
        ),
        sa.ForeignKeyConstraint(
            ["seed_list_id"],
            ["domain_seed_lists.id"],
            name=op.f("fk_domain_configuration_lists_seed_list_id"),
        ),
        sa.PrimaryKeyConstraint(
            "configuration_id", "seed_list_id", name=op.f("pk_domain_configuration_lists")
        ),
    )
    with op.batch_alter_table("domain_configuration_lists", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_domain_configuration_lists_seed_list_id"), ["seed_list_id"], unique=False
        )

    op.create_table(
        "domain_import_parts",
        sa.Column("import_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("content", BLOB, nullable=False),
        sa.ForeignKeyConstraint(
            ["import_id"], ["domain_imports.id"], name=op.f("fk_domain_import_parts_import_id")
        ),
        sa.PrimaryKeyConstraint("import_id", "number", name=op.f("pk_domain_import_parts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "domain_import_refusals",
        sa.Column("import_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("line", sa.Integer(), nullable=False),
        sa.Column("text", LONG_TEXT, nullable=False),
        sa.Column("reason", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["import_id"], ["domain_imports.id"], name=op.f("fk_domain_import_refusals_import_id")
        ),
        sa.PrimaryKeyConstraint("import_id", "number", name=op.f("pk_domain_import_refusals")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "erased_sites",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("erasure_id", sa.Integer(), nullable=False),
        sa.Column("takedown_id", sa.Integer(), nullable=True),
        sa.Column("site", LONG_TEXT, nullable=False),
        sa.Column("one_url", sa.Boolean(), nullable=False),
        sa.Column("place", LONG_TEXT, nullable=False),
        sa.Column("place_digest", sa.String(length=64), nullable=False),
        sa.ForeignKeyConstraint(["erasure_id"], ["erasures.id"], name=op.f("fk_erased_sites_erasure_id")),
        sa.ForeignKeyConstraint(["takedown_id"], ["takedowns.id"], name=op.f("fk_erased_sites_takedown_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_erased_sites")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("erased_sites", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_erased_sites_erasure_id"), ["erasure_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_erased_sites_place_digest"), ["place_digest"], unique=False)

    op.create_table(
        "erasure_recalls",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("erasure_id", sa.Integer(), nullable=False),
        sa.Column("what", LONG_TEXT, nullable=False),
        sa.Column("why", LONG_TEXT, nullable=False),
        sa.Column("done_by", sa.String(length=255), nullable=False),
        sa.Column("done_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["erasure_id"], ["erasures.id"], name=op.f("fk_erasure_recalls_erasure_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_erasure_recalls")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("erasure_recalls", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_erasure_recalls_erasure_id"), ["erasure_id"], unique=False)

    op.create_table(
        "exclusions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("pattern", LONG_TEXT, nullable=False),
        sa.Column("reason", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_exclusions_permission_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exclusions")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("exclusions", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_exclusions_permission_id"), ["permission_id"], unique=False)

    op.create_table(
        "letters",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("batch", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("channel", sa.String(length=40), nullable=False),
        sa.Column("template_name", sa.String(length=200), nullable=False),
        sa.Column("addressee", sa.String(length=200), nullable=False),
        sa.Column("contact", sa.String(length=200), nullable=False),
        sa.Column("destination", LONG_TEXT, nullable=False),
        sa.Column("copies_to", LONG_TEXT, nullable=False),
        sa.Column("subject", LONG_TEXT, nullable=False),
        sa.Column("body", LONG_TEXT, nullable=False),
        sa.Column("search_text", LONG_TEXT, nullable=False),
        sa.Column("mail_uuid", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("written_by", sa.String(length=255), nullable=False),
        sa.Column("written_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_letters_agency_id")),
        sa.ForeignKeyConstraint(["permission_id"], ["permissions.id"], name=op.f("fk_letters_permission_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_letters")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("letters", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_letters_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_letters_batch"), ["batch"], unique=False)
        batch_op.create_index(batch_op.f("ix_letters_permission_id"), ["permission_id"], unique=False)

    op.create_table(
        "memberships",
        sa.Column("group_id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["group_id"], ["targets.id"], name=op.f("fk_memberships_group_id")),
        sa.ForeignKeyConstraint(["member_id"], ["targets.id"], name=op.f("fk_memberships_member_id")),
        sa.PrimaryKeyConstraint("group_id", "member_id", name=op.f("pk_memberships")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("memberships", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_memberships_member_id"), ["member_id"], unique=False)

    op.create_table(
        "schedules",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("frequency", sa.String(length=40), nullable=False),
        sa.Column("cron", sa.String(length=255), nullable=False),
        sa.Column("time_zone", sa.String(length=64), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("ends_on", sa.Date(), nullable=True),
        sa.Column("when_busy", sa.String(length=40), nullable=False),
        sa.Column("replan_from", PRECISE_TIME, nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_schedules_owner_id")),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_schedules_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_schedules")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("schedules", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_schedules_owner_id"), ["owner_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_schedules_replan_from"), ["replan_from"], unique=False)
        batch_op.create_index(batch_op.f("ix_schedules_target_id"), ["target_id"], unique=False)

    op.create_table(
        "seeds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("url", LONG_TEXT, nullable=False),
        sa.Column("url_hash", sa.String(length=64), nullable=False),
        sa.Column("is_primary", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("title", sa.String(length=200), nullable=False),
        sa.Column("notes", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_seeds_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_seeds")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("seeds", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_seeds_target_id"), ["target_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_seeds_url_hash"), ["url_hash"], unique=False)

    op.create_table(
        "site_logins",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("sealed", LONG_TEXT, nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("site", LONG_TEXT, nullable=False),
        sa.Column("page", LONG_TEXT, nullable=False),
        sa.Column("proof", LONG_TEXT, nullable=False),
        sa.Column("any_certificate", sa.Boolean(), nullable=False),
        sa.Column("password_set_at", PRECISE_TIME, nullable=False),
        sa.Column("test_step_id", sa.Integer(), nullable=True),
        sa.Column("tested_at", PRECISE_TIME, nullable=True),
        sa.Column("test_passed", sa.Boolean(), nullable=False),
        sa.Column("test_result", LONG_TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_site_logins_target_id")),
        sa.ForeignKeyConstraint(
            ["test_step_id"], ["steps.id"], name=op.f("fk_site_logins_test_step_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_site_logins")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("site_logins", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_site_logins_target_id"), ["target_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_site_logins_test_step_id"), ["test_step_id"], unique=False)

    op.create_table(
        "snapshots",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("channel", sa.String(length=40), nullable=False),
        sa.Column("resubmit_after", sa.BigInteger(), nullable=False),
        sa.Column("acted_by", sa.String(length=255), nullable=False),
        sa.Column("note", LONG_TEXT, nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_snapshots_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_snapshots_owner_id")),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_snapshots_permission_id")
        ),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_snapshots_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_snapshots")),
        sa.UniqueConstraint("uuid", name=op.f("uq_snapshots_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("snapshots", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_snapshots_state"), ["state"], unique=False)

    op.create_table(
        "target_workflows",
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("workflow_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_target_workflows_target_id")),
        sa.ForeignKeyConstraint(
            ["workflow_id"], ["workflows.id"], name=op.f("fk_target_workflows_workflow_id")
        ),
        sa.PrimaryKeyConstraint("target_id", name=op.f("pk_target_workflows")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("target_workflows", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_target_workflows_workflow_id"), ["workflow_id"], unique=False)

    op.create_table(
        "url_patterns",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("pattern", LONG_TEXT, nullable=False),
        sa.Column("host", sa.String(length=255), nullable=False),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_url_patterns_permission_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_url_patterns")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("url_patterns", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_url_patterns_host"), ["host"], unique=False)
        batch_op.create_index(batch_op.f("ix_url_patterns_permission_id"), ["permission_id"], unique=False)

    op.create_table(
        "collection_follows",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("label_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_collection_follows_collection_id")
        ),
        sa.ForeignKeyConstraint(
            ["label_id"], ["collection_labels.id"], name=op.f("fk_collection_follows_label_id")
        ),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_collection_follows_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collection_follows")),
        sa.UniqueConstraint(
            "collection_id", "target_id", name=op.f("uq_collection_follows_collection_id_target_id")
        ),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("collection_follows", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_collection_follows_target_id"), ["target_id"], unique=False)

    op.create_table(
        "document_parts",
        sa.Column("document_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", BLOB, nullable=False),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name=op.f("fk_document_parts_document_id")
        ),
        sa.PrimaryKeyConstraint("document_id", "number", name=op.f("pk_document_parts")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "found_domains",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("snapshot_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=253), nullable=False),
        sa.Column("offer", sa.String(length=40), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_found_domains_agency_id")),
        sa.ForeignKeyConstraint(["snapshot_id"], ["snapshots.id"], name=op.f("fk_found_domains_snapshot_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_found_domains")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_found_domains_agency_id_name")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("found_domains", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_found_domains_offer"), ["offer"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_found_domains_snapshot_id_offer_name"),
            ["snapshot_id", "offer", "name"],
            unique=False,
        )

    op.create_table(
        "harvests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("explanation", LONG_TEXT, nullable=False),
        sa.Column("seeds", LONG_TEXT, nullable=False),
        sa.Column("only_seeds", LONG_TEXT, nullable=False),
        sa.Column("settings", LONG_TEXT, nullable=False),
        sa.Column("profile", LONG_TEXT, nullable=False),
        sa.Column("template_id", sa.Integer(), nullable=True),
        sa.Column("overrides", LONG_TEXT, nullable=False),
        sa.Column("left_out", LONG_TEXT, nullable=False),
        sa.Column("permissions", LONG_TEXT, nullable=False),
        sa.Column("trust_seeds", sa.Boolean(), nullable=False),
        sa.Column("schedule_id", sa.Integer(), nullable=True),
        sa.Column("scheduled_for", PRECISE_TIME, nullable=True),
        sa.Column("is_test", sa.Boolean(), nullable=False),
        sa.Column("is_import", sa.Boolean(), nullable=False),
        sa.Column("right_to_hold", LONG_TEXT, nullable=False),
        sa.Column("destination", LONG_TEXT, nullable=False),
        sa.Column("in_snapshot", sa.Boolean(), nullable=False),
        sa.Column("domains", LONG_TEXT, nullable=False),
        sa.Column("builds_on", LONG_TEXT, nullable=False),
        sa.Column("hold", LONG_TEXT, nullable=False),
        sa.Column("is_held", sa.Boolean(), nullable=False),
        sa.Column("exclusions", LONG_TEXT, nullable=False),
        sa.Column("recommendation", sa.String(length=20), nullable=False),
        sa.Column("flag_id", sa.Integer(), nullable=True),
        sa.Column("reason_id", sa.Integer(), nullable=True),
        sa.Column("closed_at", PRECISE_TIME, nullable=True),
        sa.Column("purging", sa.Boolean(), nullable=False),
        sa.Column("purged_at", PRECISE_TIME, nullable=True),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("due_at", PRECISE_TIME, nullable=False),
        sa.Column("channel", sa.String(length=40), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("bandwidth_percent", sa.Integer(), nullable=False),
        sa.Column("deferred", sa.Boolean(), nullable=False),
        sa.Column("not_before", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_harvests_agency_id")),
        sa.ForeignKeyConstraint(["flag_id"], ["flags.id"], name=op.f("fk_harvests_flag_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_harvests_owner_id")),
        sa.ForeignKeyConstraint(["reason_id"], ["reasons.id"], name=op.f("fk_harvests_reason_id")),
        sa.ForeignKeyConstraint(["schedule_id"], ["schedules.id"], name=op.f("fk_harvests_schedule_id")),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_harvests_target_id")),
        sa.ForeignKeyConstraint(
            ["template_id"], ["crawler_template_versions.id"], name=op.f("fk_harvests_template_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_harvests")),
        sa.UniqueConstraint(
            "schedule_id",
            "target_id",
            "scheduled_for",
            name=op.f("uq_harvests_schedule_id_target_id_scheduled_for"),
        ),
        sa.UniqueConstraint("uuid", name=op.f("uq_harvests_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("harvests", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_harvests_agency_id_due_at"), ["agency_id", "due_at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_harvests_agency_id_state_due_at"), ["agency_id", "state", "due_at"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_harvests_agency_id_state_purging_closed_at"),
            ["agency_id", "state", "purging", "closed_at"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_harvests_channel_state_priority_due_at"),
            ["channel", "state", "priority", "due_at"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_harvests_due_at"), ["due_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_flag_id_due_at"), ["flag_id", "due_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_is_held_due_at"), ["is_held", "due_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_owner_id_due_at"), ["owner_id", "due_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_reason_id"), ["reason_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_harvests_recommendation_due_at"), ["recommendation", "due_at"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_harvests_state_due_at"), ["state", "due_at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_harvests_target_id_agency_id_state_due_at"),
            ["target_id", "agency_id", "state", "due_at"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_harvests_target_id_due_at"), ["target_id", "due_at"], unique=False
        )
        batch_op.create_index(
            "ix_harvests_tests", ["is_test"], unique=False, sqlite_where=sa.text("is_test = 1")
        )

    op.create_table(
        "plans",
        sa.Column("schedule_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("ends_on", sa.Date(), nullable=True),
        sa.Column("next_firing", PRECISE_TIME, nullable=True),
        sa.Column("runs_out_at", PRECISE_TIME, nullable=True),
        sa.Column("begun", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["schedule_id"], ["schedules.id"], name=op.f("fk_plans_schedule_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["target_id"], ["targets.id"], name=op.f("fk_plans_target_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("schedule_id", "target_id", name=op.f("pk_plans")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("plans", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_plans_next_firing"), ["next_firing"], unique=False)
        batch_op.create_index(batch_op.f("ix_plans_runs_out_at"), ["runs_out_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_plans_target_id"), ["target_id"], unique=False)

    op.create_table(
        "seed_permissions",
        sa.Column("seed_id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_seed_permissions_permission_id")
        ),
        sa.ForeignKeyConstraint(["seed_id"], ["seeds.id"], name=op.f("fk_seed_permissions_seed_id")),
        sa.PrimaryKeyConstraint("seed_id", "permission_id", name=op.f("pk_seed_permissions")),
    )
    with op.batch_alter_table("seed_permissions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_seed_permissions_permission_id"), ["permission_id"], unique=False
        )

    op.create_table(
        "snapshot_steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("snapshot_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("max_documents", sa.BigInteger(), nullable=False),
        sa.Column("max_bytes", sa.BigInteger(), nullable=False),
        sa.Column("max_job_time", sa.BigInteger(), nullable=False),
        sa.Column("max_job_domains", sa.Integer(), nullable=False),
        sa.Column("retry_unreachable", sa.Boolean(), nullable=False),
        sa.Column("planned_to", sa.Integer(), nullable=False),
        sa.Column("left_out", LONG_TEXT, nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=True),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.Column("running_since", PRECISE_TIME, nullable=True),
        sa.Column("seconds_run", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["snapshot_id"], ["snapshots.id"], name=op.f("fk_snapshot_steps_snapshot_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_snapshot_steps")),
        sa.UniqueConstraint("snapshot_id", "number", name=op.f("uq_snapshot_steps_snapshot_id_number")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "accessions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=True),
        sa.Column("harvest_id", sa.Integer(), nullable=True),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("origin", LONG_TEXT, nullable=False),
        sa.Column("key", sa.String(length=64), nullable=False),
        sa.Column("adopted_id", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("revisits", LONG_TEXT, nullable=False),
        sa.Column("lone_revisits", sa.BigInteger(), nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("touched_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_accessions_agency_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_accessions_harvest_id")),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_accessions_target_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_accessions_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_accessions")),
        sa.UniqueConstraint("uuid", name=op.f("uq_accessions_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("accessions", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_accessions_adopted_id"), ["adopted_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_accessions_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_accessions_harvest_id"), ["harvest_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_accessions_key"), ["key"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_accessions_state_touched_at"), ["state", "touched_at"], unique=False
        )

    op.create_table(
        "affected_harvests",
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("errand", sa.String(length=40), nullable=True),
        sa.Column("asked_by", sa.String(length=255), nullable=False),
        sa.ForeignKeyConstraint(
            ["harvest_id"], ["harvests.id"], name=op.f("fk_affected_harvests_harvest_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_affected_harvests_permission_id")
        ),
        sa.PrimaryKeyConstraint("permission_id", "harvest_id", name=op.f("pk_affected_harvests")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("affected_harvests", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_affected_harvests_errand"), ["errand"], unique=False)
        batch_op.create_index(batch_op.f("ix_affected_harvests_harvest_id"), ["harvest_id"], unique=False)

    op.create_table(
        "attempts",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("agent_id", sa.Integer(), nullable=True),
        sa.Column("wanted", sa.String(length=40), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("paused_with_all", sa.Boolean(), nullable=False),
        sa.Column("resumed_in", sa.Integer(), nullable=False),
        sa.Column("login_lapse", LONG_TEXT, nullable=False),
        sa.Column("handed_over", sa.Boolean(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("abandoned", sa.Boolean(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("frozen", LONG_TEXT, nullable=False),
        sa.Column("excluded_since", LONG_TEXT, nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.Column("digests", sa.String(length=40), nullable=False),
        sa.Column("digests_trouble", LONG_TEXT, nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("missing_since", PRECISE_TIME, nullable=True),
        sa.Column("phase", sa.String(length=40), nullable=True),
        sa.Column("sequence_seen", sa.Integer(), nullable=False),
        sa.Column("done", sa.BigInteger(), nullable=False),
        sa.Column("downloaded", sa.BigInteger(), nullable=False),
        sa.Column("captured", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sa.Column("left_out", sa.BigInteger(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("revisits", sa.BigInteger(), nullable=False),
        sa.Column("saved", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("bytes_per_second", sa.BigInteger(), nullable=False),
        sa.Column("share", sa.BigInteger(), nullable=False),
        sa.Column("held_back", sa.Boolean(), nullable=False),
        sa.Column("waiting", LONG_TEXT, nullable=False),
        sa.Column("login_trouble", LONG_TEXT, nullable=False),
        sa.Column("findings", LONG_TEXT, nullable=False),
        sa.Column("uncovered", LONG_TEXT, nullable=False),
        sa.Column("ending", sa.String(length=40), nullable=True),
        sa.Column("explanation", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_attempts_agent_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_attempts_harvest_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attempts")),
        sa.UniqueConstraint("harvest_id", "number", name=op.f("uq_attempts_harvest_id_number")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("attempts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_attempts_closed_agent_id"), ["closed", "agent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_attempts_pinned"), ["pinned"], unique=False)
        batch_op.create_index(
            "ix_attempts_reports",
            ["started_at", "harvest_id", "number", "id", "ended_at", "superseded", "bytes", "agent_id"],
            unique=False,
        )

    op.create_table(
        "collection_candidates",
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("label_id", sa.Integer(), nullable=True),
        sa.Column("reason", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_collection_candidates_collection_id")
        ),
        sa.ForeignKeyConstraint(
            ["harvest_id"], ["harvests.id"], name=op.f("fk_collection_candidates_harvest_id")
        ),
        sa.ForeignKeyConstraint(
            ["label_id"], ["collection_labels.id"], name=op.f("fk_collection_candidates_label_id")
        ),
        sa.PrimaryKeyConstraint("collection_id", "harvest_id", name=op.f("pk_collection_candidates")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("collection_candidates", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_collection_candidates_harvest_id"), ["harvest_id"], unique=False)

    op.create_table(
        "page_notes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("page", sa.String(length=64), nullable=False),
        sa.Column("url", LONG_TEXT, nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("note", LONG_TEXT, nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"], name=op.f("fk_page_notes_author_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_page_notes_harvest_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_page_notes")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("page_notes", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_page_notes_harvest_id_page"), ["harvest_id", "page"], unique=False
        )

    op.create_table(
        "reference_harvests",
        sa.Column("target_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["harvest_id"], ["harvests.id"], name=op.f("fk_reference_harvests_harvest_id")
        ),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_reference_harvests_target_id")),
        sa.PrimaryKeyConstraint("target_id", name=op.f("pk_reference_harvests")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("reference_harvests", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_reference_harvests_harvest_id"), ["harvest_id"], unique=False)

    op.create_table(
        "reliances",
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_reliances_harvest_id")),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_reliances_permission_id")
        ),
        sa.PrimaryKeyConstraint("permission_id", "harvest_id", name=op.f("pk_reliances")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("reliances", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_reliances_harvest_id"), ["harvest_id"], unique=False)

    op.create_table(
        "accession_files",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("accession_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("key", sa.String(length=64), nullable=False),
        sa.Column("name", LONG_TEXT, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("received", sa.BigInteger(), nullable=False),
        sa.Column("verdict", sa.String(length=40), nullable=False),
        sa.Column("wanted", sa.Boolean(), nullable=True),
        sa.Column("same_as", LONG_TEXT, nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("kind", sa.String(length=10), nullable=False),
        sa.Column("captures", sa.BigInteger(), nullable=False),
        sa.Column("first_date", sa.String(length=14), nullable=False),
        sa.Column("last_date", sa.String(length=14), nullable=False),
        sa.Column("fault_count", sa.BigInteger(), nullable=False),
        sa.Column("faults", LONG_TEXT, nullable=False),
        sa.Column("seeds", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["accession_id"], ["accessions.id"], name=op.f("fk_accession_files_accession_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_accession_files")),
        sa.UniqueConstraint("accession_id", "key", name=op.f("uq_accession_files_accession_id_key")),
        sa.UniqueConstraint("accession_id", "number", name=op.f("uq_accession_files_accession_id_number")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("accession_files", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_accession_files_sha256"), ["sha256"], unique=False)

    op.create_table(
        "amendments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("attempt_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("setting", sa.String(length=40), nullable=False),
        sa.Column("value", LONG_TEXT, nullable=False),
        sa.Column("removes", sa.Boolean(), nullable=False),
        sa.Column("words", LONG_TEXT, nullable=False),
        sa.Column("made_by", sa.String(length=255), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("applied_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["attempt_id"], ["attempts.id"], name=op.f("fk_amendments_attempt_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_amendments")),
        sa.UniqueConstraint("attempt_id", "number", name=op.f("uq_amendments_attempt_id_number")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "results",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("attempt_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("parent_id", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("provenance", LONG_TEXT, nullable=False),
        sa.Column("files", sa.Integer(), nullable=True),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("manifest_sha256", sa.String(length=64), nullable=False),
        sa.Column("purged", sa.Boolean(), nullable=False),
        sa.Column("kept_for_others", sa.Boolean(), nullable=False),
        sa.Column("depends_on", LONG_TEXT, nullable=False),
        sa.Column("captures", sa.BigInteger(), nullable=True),
        sa.Column("captures_added", sa.BigInteger(), nullable=True),
        sa.Column("faults", sa.BigInteger(), nullable=False),
        sa.Column("lacks_file", sa.Boolean(), nullable=False),
        sa.Column("advice", sa.String(length=20), nullable=False),
        sa.Column("review_note", LONG_TEXT, nullable=False),
        sa.Column("submitted_by", sa.String(length=255), nullable=True),
        sa.Column("receipt", LONG_TEXT, nullable=True),
        sa.Column("archived_at", PRECISE_TIME, nullable=True),
        sa.Column("restored_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["attempt_id"], ["attempts.id"], name=op.f("fk_results_attempt_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_results_harvest_id")),
        sa.ForeignKeyConstraint(["parent_id"], ["results.id"], name=op.f("fk_results_parent_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_results")),
        sa.UniqueConstraint("harvest_id", "number", name=op.f("uq_results_harvest_id_number")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_results_attempt_id"), ["attempt_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_results_parent_id"), ["parent_id"], unique=False)
        batch_op.create_index(
            "ix_results_reports",
            ["harvest_id", "attempt_id", "number", "captures", "captures_added", "bytes", "restored_at"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_results_restored_at"), ["restored_at"], unique=False)

    op.create_table(
        "snapshot_jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("step_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("profile_id", sa.Integer(), nullable=True),
        sa.Column("domains", sa.Integer(), nullable=False),
        sa.Column("expected_documents", sa.BigInteger(), nullable=False),
        sa.Column("expected_bytes", sa.BigInteger(), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=True),
        sa.Column("harvest_state", sa.String(length=40), nullable=True),
        sa.Column("attempt_id", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("to_resume", sa.Boolean(), nullable=False),
        sa.Column("explanation", LONG_TEXT, nullable=False),
        sa.Column("reasons", LONG_TEXT, nullable=False),
        sa.Column("documents", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("saved", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["attempt_id"], ["attempts.id"], name=op.f("fk_snapshot_jobs_attempt_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_snapshot_jobs_harvest_id")),
        sa.ForeignKeyConstraint(["step_id"], ["snapshot_steps.id"], name=op.f("fk_snapshot_jobs_step_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_snapshot_jobs")),
        sa.UniqueConstraint("step_id", "number", name=op.f("uq_snapshot_jobs_step_id_number")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("snapshot_jobs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_snapshot_jobs_harvest_id"), ["harvest_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_snapshot_jobs_step_id_state"), ["step_id", "state"], unique=False
        )

    op.create_table(
        "arks",
        sa.Column("blade", sa.String(length=14), nullable=False),
        sa.Column("text", sa.String(length=60), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=True),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("minted_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_arks_result_id")),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_arks_target_id")),
        sa.PrimaryKeyConstraint("blade", name=op.f("pk_arks")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("arks", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_arks_result_id"), ["result_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_arks_target_id"), ["target_id"], unique=False)

    op.create_table(
        "assessments",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("findings", LONG_TEXT, nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.Column("owner_told", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_assessments_result_id")),
        sa.PrimaryKeyConstraint("result_id", name=op.f("pk_assessments")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "casualties",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("mend_at", PRECISE_TIME, nullable=True),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("alerted_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_casualties_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_casualties")),
        sa.UniqueConstraint("result_id", name=op.f("uq_casualties_result_id")),
        sa.UniqueConstraint("uuid", name=op.f("uq_casualties_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("casualties", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_casualties_alerted_at"), ["alerted_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_casualties_mend_at"), ["mend_at"], unique=False)

    op.create_table(
        "copies",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("replica", sa.String(length=60), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("confirmed_at", PRECISE_TIME, nullable=True),
        sa.Column("checked_at", PRECISE_TIME, nullable=True),
        sa.Column("job_key", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("not_before", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_copies_result_id")),
        sa.PrimaryKeyConstraint("result_id", "replica", name=op.f("pk_copies")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("copies", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_copies_replica_result_id"), ["replica", "result_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_copies_replica_state_not_before"), ["replica", "state", "not_before"], unique=False
        )

    op.create_table(
        "copy_sets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("source_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("holder_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("account", LONG_TEXT, nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["holder_id"], ["results.id"], name=op.f("fk_copy_sets_holder_id")),
        sa.ForeignKeyConstraint(["source_id"], ["results.id"], name=op.f("fk_copy_sets_source_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_copy_sets")),
        sa.UniqueConstraint("holder_id", name=op.f("uq_copy_sets_holder_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("copy_sets", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_copy_sets_source_id"), ["source_id"], unique=False)

    op.create_table(
        "damage",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("place", sa.String(length=60), nullable=False),
        sa.Column("file_name", sa.String(length=255), nullable=False),
        sa.Column("harm", sa.String(length=40), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("found_at", PRECISE_TIME, nullable=False),
        sa.Column("closed_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_damage_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_damage")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("damage", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_damage_found_at"), ["found_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_damage_result_id"), ["result_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_damage_state_place"), ["state", "place"], unique=False)

    op.create_table(
        "deposits",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("manifest_sha256", sa.String(length=64), nullable=False),
        sa.Column("offered", sa.Boolean(), nullable=False),
        sa.Column("recalled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_deposits_result_id")),
        sa.PrimaryKeyConstraint("result_id", name=op.f("pk_deposits")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("deposits", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_deposits_offered"), ["offered"], unique=False)
        batch_op.create_index(batch_op.f("ix_deposits_recalled"), ["recalled"], unique=False)

    op.create_table(
        "domain_harvests",
        sa.Column("step_id", sa.Integer(), nullable=False),
        sa.Column("domain_id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("reason", sa.String(length=40), nullable=True),
        sa.Column("documents", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("failed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("bytes", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("saved", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("limit_hit", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("note", LONG_TEXT, nullable=True),
        sa.ForeignKeyConstraint(["domain_id"], ["domains.id"], name=op.f("fk_domain_harvests_domain_id")),
        sa.ForeignKeyConstraint(["job_id"], ["snapshot_jobs.id"], name=op.f("fk_domain_harvests_job_id")),
        sa.ForeignKeyConstraint(["step_id"], ["snapshot_steps.id"], name=op.f("fk_domain_harvests_step_id")),
        sa.PrimaryKeyConstraint("step_id", "domain_id", name=op.f("pk_domain_harvests")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("domain_harvests", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_domain_harvests_domain_id"), ["domain_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_domain_harvests_job_id"), ["job_id"], unique=False)

    op.create_table(
        "erased_captures",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("erasure_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("url", LONG_TEXT, nullable=False),
        sa.Column("timestamp", sa.String(length=14), nullable=False),
        sa.Column("remark", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["erasure_id"], ["erasures.id"], name=op.f("fk_erased_captures_erasure_id")),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_erased_captures_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_erased_captures")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("erased_captures", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_erased_captures_erasure_id"), ["erasure_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_erased_captures_result_id"), ["result_id"], unique=False)

    op.create_table(
        "fixity_audits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("place", sa.String(length=60), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("asked_by", sa.String(length=255), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("finished_at", PRECISE_TIME, nullable=True),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("rounds", sa.Integer(), nullable=False),
        sa.Column("round_began_at", PRECISE_TIME, nullable=False),
        sa.Column("at_result", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("after_file", sa.String(length=255), nullable=False),
        sa.Column("at_unread", sa.Boolean(), nullable=False),
        sa.Column("results_in_all", sa.Integer(), nullable=False),
        sa.Column("bytes_in_all", sa.BigInteger(), nullable=False),
        sa.Column("results", sa.Integer(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("flaws", sa.Integer(), nullable=False),
        sa.Column("unread", sa.Integer(), nullable=False),
        sa.Column("why_unread", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_fixity_audits_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_fixity_audits")),
        sa.UniqueConstraint("uuid", name=op.f("uq_fixity_audits_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("fixity_audits", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_fixity_audits_finished_at"), ["finished_at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_fixity_audits_place_result_id_id"), ["place", "result_id", "id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_fixity_audits_result_id"), ["result_id"], unique=False)

    op.create_table(
        "fixity_readings",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("place", sa.String(length=60), nullable=False),
        sa.Column("read_at", PRECISE_TIME, nullable=False),
        sa.Column("passes", sa.Integer(), nullable=False),
        sa.Column("event_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_fixity_readings_result_id")),
        sa.PrimaryKeyConstraint("result_id", "place", name=op.f("pk_fixity_readings")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "keepings",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("dependant_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_keepings_result_id")),
        sa.PrimaryKeyConstraint("result_id", "dependant_id", name=op.f("pk_keepings")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "materials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("extent", sa.String(length=40), nullable=False),
        sa.Column("url", LONG_TEXT, nullable=False),
        sa.Column("part", sa.String(length=64), nullable=False),
        sa.Column("title", sa.String(length=255), nullable=False),
        sa.Column("search_text", LONG_TEXT, nullable=False),
        sa.Column("files", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("harvested_at", PRECISE_TIME, nullable=False),
        sa.Column("borrowed_from_id", sa.Integer(), nullable=True),
        sa.Column("added_at", PRECISE_TIME, nullable=False),
        sa.Column("added_by", sa.String(length=255), nullable=False),
        sa.Column("changed_at", PRECISE_TIME, nullable=False),
        sa.Column("withdrawn_at", PRECISE_TIME, nullable=True),
        sa.Column("withdrawal_note", LONG_TEXT, nullable=False),
        sa.Column("recalled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["borrowed_from_id"], ["collections.id"], name=op.f("fk_materials_borrowed_from_id")
        ),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_materials_collection_id")
        ),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_materials_harvest_id")),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_materials_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_materials")),
        sa.UniqueConstraint(
            "collection_id", "result_id", "part", name=op.f("uq_materials_collection_id_result_id_part")
        ),
        sa.UniqueConstraint("uuid", name=op.f("uq_materials_uuid")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("materials", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_materials_changed_at"), ["changed_at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_materials_collection_id_withdrawn_at_id"),
            ["collection_id", "withdrawn_at", "id"],
            unique=False,
        )
        batch_op.create_index(
            batch_op.f("ix_materials_harvest_id_withdrawn_at"), ["harvest_id", "withdrawn_at"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_materials_result_id"), ["result_id"], unique=False)

    op.create_table(
        "patch_jobs",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("agent_id", sa.Integer(), nullable=True),
        sa.Column("files", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("name", LONG_TEXT, nullable=False),
        sa.Column("plan", LONG_TEXT, nullable=False),
        sa.Column("permissions", LONG_TEXT, nullable=False),
        sa.Column("exclusions", LONG_TEXT, nullable=False),
        sa.Column("excluded_since", LONG_TEXT, nullable=False),
        sa.Column("wanted", sa.String(length=40), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("stopped_because", LONG_TEXT, nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("abandoned", sa.Boolean(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("phase", sa.String(length=40), nullable=True),
        sa.Column("sequence_seen", sa.Integer(), nullable=False),
        sa.Column("done", sa.BigInteger(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.Column("captured", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("bytes_per_second", sa.BigInteger(), nullable=False),
        sa.Column("held_back", sa.Boolean(), nullable=False),
        sa.Column("waiting", LONG_TEXT, nullable=False),
        sa.Column("ending", sa.String(length=40), nullable=True),
        sa.Column("explanation", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_patch_jobs_agent_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_patch_jobs_harvest_id")),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_patch_jobs_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_patch_jobs")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("patch_jobs", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_patch_jobs_closed_agent_id"), ["closed", "agent_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_patch_jobs_harvest_id"), ["harvest_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_patch_jobs_result_id"), ["result_id"], unique=False)

    op.create_table(
        "preservation_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("succeeded", sa.Boolean(), nullable=False),
        sa.Column("message", LONG_TEXT, nullable=False),
        sa.Column("actor", sa.String(length=255), nullable=False),
        sa.Column("file_name", sa.String(length=255), nullable=False),
        sa.Column("replica", sa.String(length=60), nullable=False),
        sa.Column("made_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_preservation_events_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_preservation_events")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("preservation_events", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_preservation_events_result_id"), ["result_id"], unique=False)

    op.create_table(
        "pulled_copies",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("archive_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("identifier", LONG_TEXT, nullable=False),
        sa.Column("recorded_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["archive_id"], ["outside_archives.id"], name=op.f("fk_pulled_copies_archive_id")
        ),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_pulled_copies_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pulled_copies")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("pulled_copies", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_pulled_copies_archive_id"), ["archive_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_pulled_copies_result_id"), ["result_id"], unique=False)

    op.create_table(
        "repairs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("parent_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("fetched_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("note", LONG_TEXT, nullable=False),
        sa.Column("applied_by", sa.String(length=255), nullable=False),
        sa.Column("applied_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["parent_id"], ["results.id"], name=op.f("fk_repairs_parent_id")),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_repairs_result_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_repairs")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("repairs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_repairs_parent_id"), ["parent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_repairs_result_id"), ["result_id"], unique=False)

    op.create_table(
        "rights_clearances",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_rights_clearances_agency_id")),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_rights_clearances_permission_id")
        ),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_rights_clearances_result_id")),
        sa.PrimaryKeyConstraint("result_id", "permission_id", name=op.f("pk_rights_clearances")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("rights_clearances", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_rights_clearances_permission_id"), ["permission_id"], unique=False
        )

    op.create_table(
        "tallies",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("name", sa.String(length=255), nullable=False),
        sa.Column("domain", sa.String(length=255), nullable=True),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("harvested_at", PRECISE_TIME, nullable=False),
        sa.Column("urls", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_tallies_agency_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_tallies_harvest_id")),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_tallies_result_id")),
        sa.PrimaryKeyConstraint("result_id", "kind", "name", name=op.f("pk_tallies")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("tallies", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_tallies_domain_harvest_id_agency_id_name"),
            ["domain", "harvest_id", "agency_id", "name"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_tallies_harvest_id"), ["harvest_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_tallies_kind_harvested_at"), ["kind", "harvested_at"], unique=False
        )
        batch_op.create_index(
            "ix_tallies_reports",
            ["kind", "agency_id", "harvested_at", "name", "harvest_id", "urls", "bytes"],
            unique=False,
        )

    op.create_table(
        "workflow_runs",
        sa.Column("result_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("name", sa.String(length=40), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("plan", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_workflow_runs_harvest_id")),
        sa.ForeignKeyConstraint(["result_id"], ["results.id"], name=op.f("fk_workflow_runs_result_id")),
        sa.PrimaryKeyConstraint("result_id", "name", name=op.f("pk_workflow_runs")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("workflow_runs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_workflow_runs_harvest_id"), ["harvest_id"], unique=False)

    op.create_table(
        "listing_headings",
        sa.Column("material_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("key", sa.String(length=200), nullable=False),
        sa.Column("value", sa.String(length=200), nullable=False),
        sa.ForeignKeyConstraint(
            ["material_id"], ["materials.id"], name=op.f("fk_listing_headings_material_id")
        ),
        sa.PrimaryKeyConstraint("material_id", "kind", "key", name=op.f("pk_listing_headings")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("listing_headings", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_listing_headings_kind_key_material_id"),
            ["kind", "key", "material_id"],
            unique=False,
        )

    op.create_table(
        "listings",
        sa.Column("material_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("collection_id", sa.Integer(), nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.Column("described", sa.Boolean(), nullable=False),
        sa.Column("record", LONG_TEXT, nullable=False),
        sa.Column("digest", sa.String(length=32), nullable=False),
        sa.Column("changed_at", PRECISE_TIME, nullable=False),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name=op.f("fk_listings_collection_id")
        ),
        sa.ForeignKeyConstraint(["material_id"], ["materials.id"], name=op.f("fk_listings_material_id")),
        sa.PrimaryKeyConstraint("material_id", name=op.f("pk_listings")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("listings", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_listings_changed_at_material_id"), ["changed_at", "material_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_listings_collection_id_changed_at_material_id"),
            ["collection_id", "changed_at", "material_id"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_listings_settled"), ["settled"], unique=False)

    op.create_table(
        "material_labels",
        sa.Column("material_id", sa.Integer(), nullable=False),
        sa.Column("label_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["label_id"], ["collection_labels.id"], name=op.f("fk_material_labels_label_id")
        ),
        sa.ForeignKeyConstraint(
            ["material_id"], ["materials.id"], name=op.f("fk_material_labels_material_id")
        ),
        sa.PrimaryKeyConstraint("material_id", "label_id", name=op.f("pk_material_labels")),
    )
    with op.batch_alter_table("material_labels", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_material_labels_label_id"), ["label_id"], unique=False)

    op.create_table(
        "repair_changes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("repair_id", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.String(length=64), nullable=False),
        sa.Column("kind", sa.String(length=40), nullable=False),
        sa.Column("url", LONG_TEXT, nullable=False),
        sa.Column("rule", LONG_TEXT, nullable=False),
        sa.Column("takes", sa.BigInteger(), nullable=True),
        sa.Column("if_present", sa.String(length=40), nullable=False),
        sa.Column("filename", LONG_TEXT, nullable=False),
        sa.Column("media_type", LONG_TEXT, nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("dated", PRECISE_TIME, nullable=True),
        sa.Column("staged_by", sa.String(length=255), nullable=False),
        sa.Column("staged_at", PRECISE_TIME, nullable=False),
        sa.Column("succeeded", sa.Boolean(), nullable=True),
        sa.Column("outcome", LONG_TEXT, nullable=False),
        sa.ForeignKeyConstraint(["repair_id"], ["repairs.id"], name=op.f("fk_repair_changes_repair_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_repair_changes")),
        sa.UniqueConstraint("repair_id", "fingerprint", name=op.f("uq_repair_changes_repair_id_fingerprint")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tombstones",
        sa.Column("blade", sa.String(length=14), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("agency", sa.String(length=200), nullable=False),
        sa.Column("name", sa.String(length=255), nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("deleted_by", sa.String(length=255), nullable=False),
        sa.Column("deleted_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["blade"], ["arks.blade"], name=op.f("fk_tombstones_blade")),
        sa.PrimaryKeyConstraint("blade", name=op.f("pk_tombstones")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "import_blocks",
        sa.Column("change_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", BLOB, nullable=False),
        sa.ForeignKeyConstraint(
            ["change_id"], ["repair_changes.id"], name=op.f("fk_import_blocks_change_id")
        ),
        sa.PrimaryKeyConstraint("change_id", "number", name=op.f("pk_import_blocks")),
        sqlite_autoincrement=True,
    )
