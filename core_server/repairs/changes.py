"""What may be asked of a repair: each change checked and made into a row, which is not yet saved."""

import hashlib
import json
import re
from dataclasses import asdict

from core_server import text
from core_server.repairs.models import Change, ChangeKind, IfPresent
from harvestry_common.errors import Invalid
from harvestry_common.urls import host_of, parse_seed
from wsdl.exploring import Selection

LONGEST_URL = 8192

_MEDIA_TYPE = re.compile(r"[a-z0-9][a-z0-9!#$&^_.+-]*(/(\*|[a-z0-9][a-z0-9!#$&^_.+-]*))?")
_STATUS = re.compile(r"[1-9](\d\d|xx)|-\d{1,4}")
_WHOLE_URL = re.compile(r"(https?|ftp)://[^\s/]+/[^#]*")


def web_address(typed: str, field: str = "url") -> str:
    try:
        return parse_seed(typed)
    except Invalid as error:
        reason = str(error).replace("A seed", "The URL").replace("The seed", "The URL")
        raise Invalid(reason, field=field) from None


def prune(selection: Selection, takes: int | None = None) -> Change:
    rule = {name: str(value) for name, value in asdict(tidy(selection)).items() if value}
    return Change(kind=ChangeKind.PRUNE, rule=rule, takes=takes, fingerprint=fingerprint(json.dumps(rule)))


def fetch(url: str, if_present: IfPresent = IfPresent.REPLACE) -> Change:
    url = web_address(url)
    return Change(kind=ChangeKind.FETCH, url=url, if_present=if_present, fingerprint=fingerprint(url))


def fingerprint(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()


def tidy(selection: Selection) -> Selection:
    """As the catalogue understands it."""
    given = {
        name: text.note(value, field=name, called=f"the {name.replace('_', ' ')}", limit=LONGEST_URL)
        for name, value in asdict(selection).items()
        if name != "outcome"
    }
    if not (any(given.values()) or selection.outcome):
        raise Invalid("Say what to prune: a URL, a folder, a host, a type or a status.", field="url")
    for name in ("url", "subtree"):
        # A harvested URL is named as it was captured, even where a browser would write it otherwise.
        if given[name] and not _WHOLE_URL.fullmatch(given[name]):
            given[name] = web_address(given[name], name)
    if given["host"]:
        given["host"] = _host(given["host"])
    if given["media_type"]:
        media_type = given["media_type"].partition(";")[0].strip().lower()
        if not _MEDIA_TYPE.fullmatch(media_type):
            raise Invalid(
                f"{media_type[:80]!r} is not a type. Write one like application/pdf or video/*.",
                field="media_type",
            )
        given["media_type"] = media_type if "/" in media_type else f"{media_type}/*"
    given["status"] = given["status"].lower()
    if given["status"] and not _STATUS.fullmatch(given["status"]):
        raise Invalid(
            f"{given['status'][:80]!r} is not a status. Write one like 404, or 5xx for all from 500 to 599.",
            field="status",
        )
    return Selection(outcome=selection.outcome, **given)


def _host(typed: str) -> str:
    if "*" in typed:
        raise Invalid("Name one host, such as ads.example.org, without a star.", field="host")
    return host_of(web_address(typed, "host"))
