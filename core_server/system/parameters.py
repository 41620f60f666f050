"""The figures and words that an administrator may change in the pages, for all agencies."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from core_server.system.models import StoredParameters


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore")

    days_to_schedule: int = Field(
        90, ge=1, le=366, title="Days to schedule ahead", description="How far ahead schedules make harvests."
    )
    early_start_hours: int = Field(
        12,
        ge=0,
        le=168,
        title="Hours of early start",
        description="How early an idle agent may start a harvest whose target allows it. 0 means never.",
    )
    busy_day: int = Field(
        7,
        ge=1,
        le=10**6,
        title="A busy day",
        description="The harvests that make a day busy in the calendar.",
    )
    very_busy_day: int = Field(
        12, ge=1, le=10**6, title="A very busy day", description="The harvests that make a day very busy."
    )
    keep_rejected_days: int = Field(
        14,
        ge=1,
        le=3650,
        title="Days to keep rejected harvests",
        description="After this their files are purged. Their records and figures stay.",
    )
    keep_aborted_days: int = Field(
        7,
        ge=1,
        le=3650,
        title="Days to keep aborted and test harvests",
        description="After this their files are purged.",
    )
    keep_mail_days: int = Field(
        90,
        ge=1,
        le=3650,
        title="Days to keep sent mail",
        description="After this it leaves the outbox. The copies of letters stay.",
    )
    keep_notifications_days: int = Field(
        90,
        ge=1,
        le=3650,
        title="Days to keep read notifications",
        description="Counted from when each was read. Unread ones stay a year longer.",
    )
    audit_every_days: int = Field(
        90,
        ge=0,
        le=3650,
        title="Days between audits",
        description="How often every copy of every stored file is read again. 0 means only when asked.",
    )
    audit_mb_per_second: int = Field(
        50,
        ge=0,
        le=100_000,
        title="Audit speed, in MB a second",
        description="The most that an audit reads. 0 means no limit.",
    )
    lapse_warning_days: int = Field(
        30,
        ge=1,
        le=366,
        title="Days of warning before a permission lapses",
        description="The owners of its targets are told this long before its last day.",
    )
    idle_minutes: int = Field(
        480,
        ge=1,
        le=10080,
        title="Minutes before a login times out",
        description="Counted from its last use.",
    )
    login_contact: str = Field(
        "your Harvestry administrator",
        min_length=1,
        max_length=200,
        title="Whom to contact about logins",
        description="Shown to anyone whose login fails.",
    )
    public_address: str = Field(
        "",
        pattern=r"^(https?://[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]{1,5})?(/[A-Za-z0-9._~/-]*)?)?$",
        max_length=200,
        title="Public address for site owners",
        description="Where the pages that user agents link to are open to all, such as "
        "https://harvest.example.org. If empty, the core's own address.",
    )
    fax_address: str = Field(
        "",
        pattern=r"^(\S*\{number\}\S*@\S+)?$",
        max_length=200,
        title="Mail-to-fax address",
        description="Such as {number}@fax.example.org. If empty, letters cannot be faxed.",
    )
    naan: str = Field(
        "",
        pattern=r"^([0-9bcdfghjkmnpqrstvwxz]{5}(/[0-9bcdfghjkmnpqrstvwxz]{1,6})?)?$",
        max_length=12,
        title="NAAN for ARKs",
        description="Your institution's number from the ARK Alliance, such as 12345, or 12345/w5 with a "
        "shoulder. If empty, no ARK is minted. Changing it alters no ARK that exists.",
    )
    repository_email: str = Field(
        "",
        pattern=r"^([^\s@]+@[^\s@.]+(\.[^\s@.]+)+)?$",
        max_length=200,
        title="Contact address in OAI-PMH",
        description="Anybody can read it. If empty, the address that mail is sent from.",
    )
    disk_warning_percent: int = Field(
        80,
        ge=10,
        le=100,
        title="Disk warning, in per cent",
        description="An agent's disk is fuller than this. 100 means never.",
    )
    disk_error_percent: int = Field(
        90,
        ge=10,
        le=100,
        title="Disk error, in per cent",
        description="An agent's disk is fuller than this. 100 means never.",
    )
    memory_warning_percent: int = Field(
        85,
        ge=10,
        le=100,
        title="Memory warning, in per cent",
        description="More than this of an agent's memory is in use. 100 means never.",
    )
    memory_error_percent: int = Field(
        95,
        ge=10,
        le=100,
        title="Memory error, in per cent",
        description="Above this, the agent is also given no new harvest. 100 means never.",
    )
    processor_warning_percent: int = Field(
        85,
        ge=10,
        le=100,
        title="Processor warning, in per cent",
        description="An agent's processors stay busier than this. 100 means never.",
    )
    processor_error_percent: int = Field(
        97,
        ge=10,
        le=100,
        title="Processor error, in per cent",
        description="An agent's processors stay busier than this. 100 means never.",
    )
    processor_minutes: int = Field(
        10,
        ge=1,
        le=50,
        title="Minutes of a busy processor",
        description="How long it must stay busy for an alert, and calm for the alert to end.",
    )
    silence_warning_seconds: int = Field(
        120,
        ge=1,
        le=604800,
        title="Silence warning, in seconds",
        description="An agent has not been heard for this long.",
    )
    silence_error_seconds: int = Field(
        1800,
        ge=1,
        le=604800,
        title="Silence error, in seconds",
        description="An agent has not been heard for this long.",
    )


def parameters(session: Session) -> Parameters:
    stored = session.get(StoredParameters, 1)
    return Parameters.model_validate(stored.values if stored else {})
