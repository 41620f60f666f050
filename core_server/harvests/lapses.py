"""A login that lapses pauses its harvest. Resuming carries the target's latest logins to the agent."""

from sqlalchemy.orm import Session

from core_server.agents.services import actor_for_agent
from core_server.harvests.lifecycle import Action, State
from core_server.harvests.models import Attempt
from core_server.harvests.news import tell_owner
from core_server.harvests.transitions import take
from core_server.settings import CoreSettings
from core_server.site_logins.sealing import logins_to_use, sealed_for
from wsdl.jobs import JobReport, Phase, RenewedLogins, Wanted

REMEDY = (
    "Mend the login under the target's Logins, test it, and resume the harvest: it goes on where it was. "
    "To go on as any visitor, delete the login first."
)


def take_lapse(session: Session, attempt: Attempt, report: JobReport) -> None:
    """A report from before the latest order may be of a login that has been mended since."""
    harvest = attempt.harvest
    current = report.sequence == attempt.sequence and attempt is harvest.attempt
    if report.login_lapse and current and harvest.state is State.RUNNING and not report.ending:
        actor = actor_for_agent(attempt.agent_name)
        take(session, actor, harvest, Action.PAUSE, f"Paused the harvest. {report.login_lapse}")
        attempt.want(Wanted.PAUSE)
        attempt.phase, attempt.login_lapse = Phase.PAUSED, report.login_lapse
        tell_owner(session, harvest, "is paused, as a login has lapsed", f"{report.login_lapse} {REMEDY}")


def renewed_logins(attempt: Attempt, settings: CoreSettings) -> RenewedLogins | None:
    if attempt.sequence_seen >= attempt.resumed_in:
        return None
    session = Session.object_session(attempt)
    assert session
    logins = logins_to_use(session, settings, attempt.harvest.target)
    return RenewedLogins(
        number=attempt.resumed_in, logins=sealed_for(session, settings, attempt.agent_name, logins)
    )
