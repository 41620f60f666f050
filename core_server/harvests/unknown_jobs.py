"""Jobs that an agent has and a restored database lacks. They are stopped, and offered for adoption."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from core_server.authority import Privilege
from core_server.harvests.models import Result
from core_server.intray.models import Notification
from core_server.intray.telling import tell_all_who_may
from core_server.settings import CoreSettings
from harvestry_common import wording
from harvestry_common.grants import make_ticket
from wsdl.jobs import Destination, JobEnding, JobReport, Order, Phase, Wanted


def orders_to_stop(session: Session, settings: CoreSettings, reports: list[JobReport]) -> list[Order]:
    """No curator could pause or resume one, and no withdrawn permission would reach it."""
    secret = settings.store_secret.get_secret_value()
    return [
        Order(
            attempt=report.attempt,
            # One that has ended keeps its wish, which may be to abort, and takes only the destination.
            sequence=report.sequence + (report.ending is None),
            wanted=Wanted.STOP,
            destination=Destination(
                store_url=settings.store_url, result=report.result, ticket=make_ticket(secret, report.result)
            ),
        )
        for report in reports
        # Naming a result must not earn an agent the ticket to another job's.
        if report.phase is not Phase.DONE and session.get(Result, report.result) is None
    ]


def offer_for_adoption(session: Session, agent_name: str, report: JobReport) -> None:
    title = f"The result {report.result} can be adopted"
    told = select(Notification.id).filter_by(title=title).limit(1)
    if report.ending is JobEnding.ABORTED or session.get(Result, report.result) or session.scalar(told):
        return
    captures = wording.counted(report.captured, "capture")
    body = (
        f"The agent {agent_name} had a job that this core has no record of, as happens when a database is "
        f"restored. The job has ended, and the store keeps its {captures}. "
        "To make a harvest of them, run this on the core's machine, with its --data or --config:\n\n"
        f'harvestry import --result {report.result} --target "NAME"\n\n'
        "Add --dry-run first, to see its seeds. Without --target it gets a new one."
    )
    tell_all_who_may(session, Privilege.MANAGE_PRESERVATION, title, body, "/preservation")
