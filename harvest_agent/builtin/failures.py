"""Why a URL gave no document: as a status in crawl.log, and in words for a curator."""

from dataclasses import dataclass, replace
from http.client import responses

from harvestry_common.rulebook import Refusal


@dataclass(frozen=True, slots=True)
class Failure:
    status: int
    """Heritrix's code."""
    cause: str
    remedy: str
    worth_retrying: bool = False
    of_server: bool = False
    """The server could not be reached at all, so its other URLs will fare no better."""
    rule: str = ""
    """Set if nothing went wrong: this rule leaves the URL out on purpose."""

    def __str__(self) -> str:
        return f"{self.cause}. {self.remedy}"


_LATER = "Check that the site opens in a browser, and harvest it again when it does."
# A setting is named both as the pages label it and as --set takes it.
_IGNORE_ROBOTS = "if your permission covers it, set “robots.txt” to Ignore (robots=ignore)."

LOOP = "it redirects in a loop. Open it in a browser, and use the address where that ends up as the seed."

NAME_NOT_FOUND = Failure(
    -1,
    "the host name was not found",
    "Check its spelling, and that the site still exists.",
    worth_retrying=True,
    of_server=True,
)
REFUSED = Failure(-2, "the connection was refused", _LATER, worth_retrying=True, of_server=True)
UNREACHABLE = Failure(
    -2,
    "the server could not be reached",
    "Check that the site is up, and that no firewall keeps this machine from it.",
    worth_retrying=True,
    of_server=True,
)
TLS = Failure(
    -2,
    "no secure (TLS) connection could be made",
    "If the site does not offer https, give the seed with http://.",
    worth_retrying=True,
    of_server=True,
)
DROPPED = Failure(-3, "the server closed the connection without answering", _LATER, worth_retrying=True)
NOT_HTTP = Failure(-3, "the server's answer was not HTTP", "Check the port, and whether it needs https://.")
CONNECT_TIMED_OUT = Failure(-4, "the connection timed out", UNREACHABLE.remedy, of_server=True)
TIMED_OUT = Failure(-4, "the request timed out", _LATER)
UNFETCHABLE = Failure(-7, "the address cannot be fetched", "Check it for stray characters.")
PROXY_UNREACHABLE = Failure(
    -2,
    "the proxy could not be reached",
    "The operator should check the proxy setting, that the proxy is up, and any certificate that it has.",
    worth_retrying=True,
    of_server=True,
)
NAME_NOT_FOUND_FOR_PROXY = replace(
    NAME_NOT_FOUND,
    remedy="Check its spelling. If only the proxy can look up names, the operator can set proxy_finds_names.",
)
UNTRUSTED = Failure(
    -2,
    "the server's certificate is bad, so the password was not sent",
    "If you are sure of the server, allow the login with any certificate.",
)
LOGIN_PUT_OFF = Failure(-2, "its login page is unavailable", _LATER, worth_retrying=True)
LOGOUT = Failure(-5001, "it would end the login's session", "If it would not, make it a seed.", rule="logout")
FORBIDDEN_BY_ROBOTS = Failure(
    -9998,
    "robots.txt forbids it",
    f"Ask the site's owner to allow Harvestry or, {_IGNORE_ROBOTS}",
    rule="robots",
)


def forbidden_by_robots(line: str) -> Failure:
    cause = FORBIDDEN_BY_ROBOTS.cause
    return replace(FORBIDDEN_BY_ROBOTS, cause=f"{cause}, with the line “{line}”" if line else cause)


def excluded(refusal: Refusal) -> Failure:
    return Failure(-5001, refusal.cause, refusal.remedy, rule=refusal.rule)


def address_not_allowed(address: str) -> Failure:
    return Failure(
        -5002,
        f"the address {address} is not allowed, because it is not public",
        "If it should be harvested, the operator can list its network with --allow-network, "
        "or in the agent's allow_networks setting.",
        of_server=True,
        rule="address",
    )


def proxy_refusal(status: int) -> Failure:
    if status == 407:
        remedy = "The operator should check the user name and password in the proxy setting."
    elif status >= 500:
        remedy = _LATER
    else:
        remedy = "Ask the proxy's administrator to let this address through."
    # Only a refusal may be of one URL alone.
    return Failure(
        -2, f"the proxy answered HTTP {status}", remedy, worth_retrying=status >= 500, of_server=status == 407
    )


def robots_unavailable(cause: str) -> Failure:
    return Failure(
        -61,
        f"robots.txt is unavailable ({cause}), so nothing may be fetched",
        f"Harvest again later or, {_IGNORE_ROBOTS}",
    )


def http_status(status: int) -> Failure:
    if status in (404, 410):
        remedy = "Check the address: the page may have moved."
    elif status in (401, 403, 407, 451):
        remedy = (
            "The site needs a login or turns crawlers away: add one, or ask its owner to let Harvestry in."
        )
    elif status == 429:
        remedy = "Harvest again later, with “Politeness” set to Polite (politeness=polite)."
    elif status >= 500:
        remedy = "The fault is the site's: harvest again later."
    else:
        remedy = "Check that the address opens in a browser."
    phrase = f" ({responses[status]})" if status in responses else ""
    return Failure(status, f"the server answered HTTP {status}{phrase}", remedy)
