"""The first tables."""

import sqlalchemy as sa
from alembic import op

from core_server.columns import LONG_TEXT, PRECISE_TIME

revision = "0001"
down_revision = None


def upgrade() -> None:
    if op.get_context().dialect.name in ("mysql", "mariadb"):
        # Tables inherit this. The server's default may lack characters, or take Māori and Maori for one name.
        op.execute("ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
    op.create_table(
        "agencies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("time_zone", sa.String(length=64), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agencies")),
        sa.UniqueConstraint("name", name=op.f("uq_agencies_name")),
    )
    op.create_table(
        "agents",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("identity", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("port", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("slots", sa.Integer(), nullable=False),
        sa.Column("harvesters", LONG_TEXT, nullable=False),
        sa.Column("heard_at", PRECISE_TIME, nullable=False),
        sa.Column("free_bytes", sa.BigInteger(), nullable=False),
        sa.Column("bytes_per_second", sa.Double(), nullable=False),
        sa.Column("urls_per_second", sa.Double(), nullable=False),
        sa.Column("waiting", sa.Text(), nullable=False),
        sa.Column("unknown_jobs", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agents")),
        sa.UniqueConstraint("name", name=op.f("uq_agents_name")),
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
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("changes", LONG_TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entries")),
    )
    with op.batch_alter_table("audit_entries", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audit_entries_made_at"), ["made_at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_audit_entries_subject_type_subject_id"),
            ["subject_type", "subject_id"],
            unique=False,
        )

    op.create_table(
        "steps",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job_key", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("subject_type", sa.String(length=40), nullable=False),
        sa.Column("subject_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("name", sa.String(length=60), nullable=False),
        sa.Column("human", sa.Boolean(), nullable=False),
        sa.Column("parameters", LONG_TEXT, nullable=False),
        sa.Column("status", sa.String(length=40), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("not_before", PRECISE_TIME, nullable=False),
        sa.Column("lease_token", sa.Uuid(native_uuid=False), nullable=True),
        sa.Column("lease_until", PRECISE_TIME, nullable=True),
        sa.Column("started_at", PRECISE_TIME, nullable=True),
        sa.Column("finished_at", PRECISE_TIME, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_steps")),
    )
    with op.batch_alter_table("steps", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_steps_status_name_not_before"), ["status", "name", "not_before"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_steps_subject_id"), ["subject_id"], unique=False)

    op.create_table(
        "authorisations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(length=200), nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_authorisations_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_authorisations")),
    )
    with op.batch_alter_table("authorisations", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_authorisations_agency_id"), ["agency_id"], unique=False)

    op.create_table(
        "authorising_agents",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_authorising_agents_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_authorising_agents")),
    )
    with op.batch_alter_table("authorising_agents", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_authorising_agents_name"), ["name"], unique=False)

    op.create_table(
        "roles",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_roles_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_roles")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_roles_agency_id_name")),
    )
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
    op.create_table(
        "throughput",
        sa.Column("agent_id", sa.Integer(), nullable=False),
        sa.Column("minute", PRECISE_TIME, nullable=False),
        sa.Column("heartbeats", sa.Integer(), nullable=False),
        sa.Column("bytes_per_second", sa.Double(), nullable=False),
        sa.Column("urls_per_second", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_throughput_agent_id")),
        sa.PrimaryKeyConstraint("agent_id", "minute", name=op.f("pk_throughput")),
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("username", sa.String(length=80), nullable=False),
        sa.Column("password_hash", sa.String(length=255), nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_users_agency_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("username", name=op.f("uq_users_username")),
    )
    op.create_table(
        "logins",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("token_hash", sa.String(length=64), nullable=False),
        sa.Column("form_token", sa.String(length=64), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("last_seen_at", PRECISE_TIME, nullable=False),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_logins_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_logins")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_logins_token_hash")),
    )
    with op.batch_alter_table("logins", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_logins_user_id"), ["user_id"], unique=False)

    op.create_table(
        "permissions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("authorisation_id", sa.Integer(), nullable=False),
        sa.Column("authorising_agent_id", sa.Integer(), nullable=False),
        sa.Column("starts_on", sa.Date(), nullable=False),
        sa.Column("ends_on", sa.Date(), nullable=True),
        sa.Column("access_status", sa.String(length=40), nullable=False),
        sa.Column("evidence", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["authorisation_id"], ["authorisations.id"], name=op.f("fk_permissions_authorisation_id")
        ),
        sa.ForeignKeyConstraint(
            ["authorising_agent_id"],
            ["authorising_agents.id"],
            name=op.f("fk_permissions_authorising_agent_id"),
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_permissions")),
    )
    with op.batch_alter_table("permissions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_permissions_authorisation_id"), ["authorisation_id"], unique=False
        )

    op.create_table(
        "role_privileges",
        sa.Column("role_id", sa.Integer(), nullable=False),
        sa.Column("privilege", sa.String(length=40), nullable=False),
        sa.Column("scope", sa.String(length=40), nullable=False),
        sa.ForeignKeyConstraint(["role_id"], ["roles.id"], name=op.f("fk_role_privileges_role_id")),
        sa.PrimaryKeyConstraint("role_id", "privilege", name=op.f("pk_role_privileges")),
    )
    op.create_table(
        "targets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(length=200), nullable=False),
        sa.Column("settings", LONG_TEXT, nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_targets_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_targets_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_targets")),
        sa.UniqueConstraint("agency_id", "name", name=op.f("uq_targets_agency_id_name")),
    )
    with op.batch_alter_table("targets", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_targets_owner_id"), ["owner_id"], unique=False)

    op.create_table(
        "user_roles",
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("role_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["role_id"], ["roles.id"], name=op.f("fk_user_roles_role_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_user_roles_user_id")),
        sa.PrimaryKeyConstraint("user_id", "role_id", name=op.f("pk_user_roles")),
    )
    op.create_table(
        "harvests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("uuid", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("agency_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("explanation", sa.Text(), nullable=False),
        sa.Column("seeds", LONG_TEXT, nullable=False),
        sa.Column("settings", LONG_TEXT, nullable=False),
        sa.Column("permissions", LONG_TEXT, nullable=False),
        sa.Column("trust_seeds", sa.Boolean(), nullable=False),
        sa.Column("created_at", PRECISE_TIME, nullable=False),
        sa.Column("due_at", PRECISE_TIME, nullable=False),
        sa.ForeignKeyConstraint(["agency_id"], ["agencies.id"], name=op.f("fk_harvests_agency_id")),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_harvests_owner_id")),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_harvests_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_harvests")),
        sa.UniqueConstraint("uuid", name=op.f("uq_harvests_uuid")),
    )
    with op.batch_alter_table("harvests", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_harvests_agency_id"), ["agency_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_owner_id"), ["owner_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_state_due_at"), ["state", "due_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_harvests_target_id"), ["target_id"], unique=False)

    op.create_table(
        "seeds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("target_id", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("url_hash", sa.String(length=64), nullable=False),
        sa.Column("is_primary", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["target_id"], ["targets.id"], name=op.f("fk_seeds_target_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_seeds")),
    )
    with op.batch_alter_table("seeds", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_seeds_target_id"), ["target_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_seeds_url_hash"), ["url_hash"], unique=False)

    op.create_table(
        "url_patterns",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("permission_id", sa.Integer(), nullable=False),
        sa.Column("pattern", sa.Text(), nullable=False),
        sa.Column("host", sa.String(length=255), nullable=False),
        sa.ForeignKeyConstraint(
            ["permission_id"], ["permissions.id"], name=op.f("fk_url_patterns_permission_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_url_patterns")),
    )
    with op.batch_alter_table("url_patterns", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_url_patterns_host"), ["host"], unique=False)
        batch_op.create_index(batch_op.f("ix_url_patterns_permission_id"), ["permission_id"], unique=False)

    op.create_table(
        "attempts",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("agent_id", sa.Integer(), nullable=False),
        sa.Column("wanted", sa.String(length=40), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("started_at", PRECISE_TIME, nullable=False),
        sa.Column("ended_at", PRECISE_TIME, nullable=True),
        sa.Column("phase", sa.String(length=40), nullable=True),
        sa.Column("sequence_seen", sa.Integer(), nullable=False),
        sa.Column("downloaded", sa.BigInteger(), nullable=False),
        sa.Column("captured", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sa.Column("left_out", sa.BigInteger(), nullable=False),
        sa.Column("queued", sa.BigInteger(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("waiting", sa.Text(), nullable=False),
        sa.Column("ending", sa.String(length=40), nullable=True),
        sa.Column("explanation", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_attempts_agent_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_attempts_harvest_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attempts")),
        sa.UniqueConstraint("harvest_id", "number", name=op.f("uq_attempts_harvest_id_number")),
    )
    with op.batch_alter_table("attempts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_attempts_closed_agent_id"), ["closed", "agent_id"], unique=False)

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
        "results",
        sa.Column("id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("harvest_id", sa.Integer(), nullable=False),
        sa.Column("attempt_id", sa.Uuid(native_uuid=False), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(length=40), nullable=False),
        sa.Column("provenance", sa.Text(), nullable=False),
        sa.Column("files", sa.Integer(), nullable=True),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("captures", sa.BigInteger(), nullable=True),
        sa.Column("faults", sa.BigInteger(), nullable=False),
        sa.Column("review_note", sa.Text(), nullable=False),
        sa.Column("submitted_by", sa.String(length=255), nullable=True),
        sa.Column("receipt", sa.Text(), nullable=True),
        sa.Column("archived_at", PRECISE_TIME, nullable=True),
        sa.ForeignKeyConstraint(["attempt_id"], ["attempts.id"], name=op.f("fk_results_attempt_id")),
        sa.ForeignKeyConstraint(["harvest_id"], ["harvests.id"], name=op.f("fk_results_harvest_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_results")),
        sa.UniqueConstraint("harvest_id", "number", name=op.f("uq_results_harvest_id_number")),
    )
    with op.batch_alter_table("results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_results_attempt_id"), ["attempt_id"], unique=False)
