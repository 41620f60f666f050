"""Jobs that an agent has and a restored database lacks. They are stopped, and offered for adoption."""

from uuid import UUID

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Privilege
from core_server.harvests.models import Result
from core_server.harvests.patch_models import PatchJob
from core_server.intray.models import Notification
from core_server.intray.telling import tell_all_who_may
from core_server.settings import CoreSettings
from harvestry_common.grants import make_ticket
from wsdl.jobs import Destination, JobEnding, JobReport, Order, Phase, Wanted


def orders_to_stop(session: Session, settings: CoreSettings, reports: list[JobReport]) -> list[Order]:
    """No curator could pause or resume one, and no withdrawn permission would reach it."""
    secret = settings.store_secret.get_secret_value()
    return [
        Order(
            attempt=report.attempt,
            sequence=report.sequence + 1,
            wanted=Wanted.STOP,
            destination=Destination(
                store_url=settings.store_url, result=report.result, ticket=make_ticket(secret, report.result)
            ),
        )
        for report in reports
        if report.phase is not Phase.DONE and not _is_anothers(session, report.result)
    ]


def _is_anothers(session: Session, result: UUID) -> bool:
    """Naming a result must not earn an agent the ticket to a known job's files."""
    patch = select(PatchJob.id).filter_by(files=result).limit(1)
    return bool(session.get(Result, result) or session.scalar(patch))


def offer_for_adoption(session: Session, agent_name: str, report: JobReport) -> None:
    title = f"The result {report.result} can be adopted"
    told = select(Notification.id).filter_by(title=title).limit(1)
    # A crash may have left the figures behind the files.
    may_have_captures = report.captured or report.ending is JobEnding.CRASHED
    is_empty = report.ending is JobEnding.ABORTED or not may_have_captures
    if is_empty or _is_anothers(session, report.result) or session.scalar(told):
        return
    body = (
        f"The agent {agent_name} has ended the job {report.name}, which this core has no record of, as "
        f"happens when a database is restored. It may be incomplete. {report.explanation}".strip()
        + "\n\nTo make a harvest of what the store has of it, run this on the core's machine, with its "
        f'--data or --config:\n\nharvestry import --result {report.result} --target "NAME"\n\n'
        "Add --dry-run first, to see its seeds. Without --target it gets a new one."
    )
    tell_all_who_may(session, Privilege.MANAGE_PRESERVATION, title, body, "/preservation")
