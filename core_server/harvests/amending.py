"""Changing a harvest's exclusions and limits while it runs. The agent learns of it through its orders."""

from typing import Any

from sqlalchemy.orm import Session

from core_server.audit.services import audit
from core_server.authority import Actor, Privilege
from core_server.columns import now
from core_server.harvests.exclusion_words import Exclusion
from core_server.harvests.freezing import TEST_LIMITS
from core_server.harvests.lifecycle import State
from core_server.harvests.limits import LIMITS
from core_server.harvests.models import Amendment, Attempt, Harvest
from core_server.harvests.transitions import lock_harvest
from harvestry_common.errors import BadSetting, Conflict, Invalid, NotFound
from harvestry_common.expressions import MAX_EXPRESSIONS
from harvestry_common.profile import make_profile
from wsdl.jobs import AmendedSettings, Setting

AMENDABLE = (State.RUNNING, State.PAUSED)


def may_amend(actor: Actor, harvest: Harvest) -> bool:
    return harvest.state in AMENDABLE and actor.may(Privilege.MANAGE_HARVESTS, over=harvest)


def wanted_settings(attempt: Attempt) -> dict[str, Any]:
    """With the amendments that are still on their way."""
    settings: dict[str, Any] = attempt.ran_with["settings"]
    for amendment in attempt.amendments:
        if not amendment.applied_at:
            settings = amendment.made_to(settings)
    return settings


def standing_exclusions(attempt: Attempt) -> list[Amendment]:
    """Those that were added, and have not been removed."""
    latest = {each.value: each for each in attempt.amendments if each.setting == "exclude"}
    return [each for each in latest.values() if not each.removes]


def check_exclusion(attempt: Attempt, exclusion: Exclusion) -> None:
    excluded = wanted_settings(attempt)["exclude"]
    if exclusion.expression in excluded:
        raise Invalid("The harvest has this exclusion already.", field="text")
    if len(excluded) >= MAX_EXPRESSIONS:
        raise Invalid(
            f"A harvest can have {MAX_EXPRESSIONS} exclusions, and this has that many.", field="text"
        )


def add_exclusion(session: Session, actor: Actor, harvest_id: int, exclusion: Exclusion) -> Amendment:
    attempt = _attempt_to_amend(session, actor, harvest_id)
    check_exclusion(attempt, exclusion)
    amendment = Amendment(setting="exclude", value=exclusion.expression, words=exclusion.words)
    return _make(session, actor, attempt, amendment)


def remove_exclusion(session: Session, actor: Actor, harvest_id: int, amendment_id: int) -> Amendment:
    attempt = _attempt_to_amend(session, actor, harvest_id)
    added = next((each for each in standing_exclusions(attempt) if each.id == amendment_id), None)
    if not added:
        raise NotFound(f"Harvest {harvest_id} does not have this exclusion, or no longer has it.")
    return _make(
        session,
        actor,
        attempt,
        Amendment(setting="exclude", value=added.value, words=added.words, removes=True),
    )


def read_limit(attempt: Attempt, setting: str, typed: str) -> int:
    if not (limit := LIMITS.get(setting)):
        raise Invalid(f"Choose a limit from: {', '.join(LIMITS)}.", field="setting")
    try:
        value = int(getattr(make_profile({setting: typed}), setting))
    except BadSetting as error:
        message = str(error).replace(f"The setting {setting}", f"The {limit.label}", 1)
        raise Invalid(message, field="value") from None
    if value == (before := wanted_settings(attempt)[setting]):
        raise Invalid(f"That is the harvest's {limit.label} already.", field="value")
    if not limit.used_by and value and not 0 < before < value:
        raise Invalid(
            f"While a harvest runs, its {limit.label} can only be raised, or lifted with 0. It has "
            f"{limit.shown(before)} now. To take less, add an exclusion.",
            field="value",
        )
    if attempt.harvest.is_test and setting in TEST_LIMITS and not 0 < value <= TEST_LIMITS[setting]:
        most = limit.shown(TEST_LIMITS[setting])
        raise Invalid(f"A test harvest takes at most {most}. Start a full harvest instead.", field="value")
    return value


def change_limit(session: Session, actor: Actor, harvest_id: int, setting: str, typed: str) -> Amendment:
    attempt = _attempt_to_amend(session, actor, harvest_id)
    value = read_limit(attempt, setting, typed)
    limit, before = LIMITS[setting], wanted_settings(attempt)[setting]
    words = f"the {limit.label} from {limit.shown(before)} to {limit.shown(value)}"
    return _make(session, actor, attempt, Amendment(setting=setting, value=str(value), words=words))


def _attempt_to_amend(session: Session, actor: Actor, harvest_id: int) -> Attempt:
    harvest = lock_harvest(session, harvest_id)
    actor.require(Privilege.MANAGE_HARVESTS, over=harvest)
    if harvest.state not in AMENDABLE or not harvest.attempt:
        raise Conflict(
            f"Harvest {harvest.id} is {harvest.state} now, and only one that is running or paused can be "
            "amended. For later harvests, change the target's overrides."
        )
    return harvest.attempt


def _make(session: Session, actor: Actor, attempt: Attempt, amendment: Amendment) -> Amendment:
    before = wanted_settings(attempt)
    attempt.sequence += 1
    amendment.number, amendment.made_by = attempt.sequence, actor.name
    attempt.amendments.append(amendment)
    change = (before[amendment.setting], amendment.made_to(before)[amendment.setting])
    audit(session, actor, "amend", attempt.harvest, f"{amendment}.", {amendment.setting: change})
    return amendment


def amended_settings(attempt: Attempt, *, with_plan: bool) -> AmendedSettings | None:
    """For an order."""
    if not attempt.amendments or (attempt.amendments[-1].applied_at and not with_plan):
        return None
    settings = [Setting(*each) for each in make_profile(wanted_settings(attempt)).assignments()]
    return AmendedSettings(number=attempt.amendments[-1].number, settings=settings)


def take_applied(attempt: Attempt, number: int) -> None:
    """The crawl obeys this amendment and those before it. Only now are they part of what it ran with."""
    if not number or all(each.number != number for each in attempt.amendments):
        return
    for amendment in attempt.amendments:
        if amendment.number <= number and not amendment.applied_at:
            amendment.applied_at = now()
            settings = amendment.made_to(attempt.ran_with["settings"])
            if attempt.frozen:
                attempt.frozen = attempt.frozen | {"settings": settings}
            else:
                attempt.harvest.settings = settings


def account_of_amendments(attempt: Attempt) -> str:
    """For the package, whose settings are those that the crawl ended with."""
    return " ".join(
        f"{each} (amended by {each.made_by}, in force by {each.applied_at.isoformat(timespec='seconds')})."
        for each in attempt.amendments
        if each.applied_at
    )
