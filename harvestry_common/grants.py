"""What the core signs so that the store, which knows no users, lets someone at one result.

A ticket lets an agent write the result. A grant lets a reviewer replay it until a set time.
"""

import base64
import hmac
import time
from uuid import UUID

from harvestry_common.errors import Forbidden, NotAuthenticated
from harvestry_common.keys import Accepted, each_of, is_among


def _signed(secret: str, purpose: str, claim: str) -> str:
    digest = hmac.digest(secret.encode(), f"{purpose}:{claim}".encode(), "sha256")
    return f"{claim}.{base64.urlsafe_b64encode(digest[:18]).decode()}"


def _claim_in(secret: Accepted, purpose: str, token: str) -> str | None:
    claim = token.rpartition(".")[0]
    if not token.isascii():
        return None
    return (
        claim if is_among(token, tuple(_signed(each, purpose, claim) for each in each_of(secret))) else None
    )


def make_ticket(secret: str, result: UUID) -> str:
    """It does not expire: an agent must be able to deliver after an outage of any length."""
    return _signed(secret, "ticket", result.hex)


def read_ticket(secret: Accepted, ticket: str) -> UUID:
    if claim := _claim_in(secret, "ticket", ticket):
        return UUID(claim)
    raise NotAuthenticated("The ticket was not signed with this store's secret.")


def make_batch_ticket(secret: Accepted, run: UUID) -> str:
    return _signed(each_of(secret)[0], "batch", run.hex)


def read_batch_ticket(secret: Accepted, ticket: str) -> UUID:
    if claim := _claim_in(secret, "batch", ticket):
        return UUID(claim)
    raise NotAuthenticated("The ticket was not signed with this store's secret.")


def make_grant(secret: str, result: UUID, expires: int) -> str:
    return _signed(secret, "grant", f"{result.hex}.{expires}")


def read_grant(secret: Accepted, grant: str) -> UUID:
    claim = _claim_in(secret, "grant", grant)
    if claim is None:
        raise Forbidden("This replay link is not valid. Open the replay from the harvest's page.")
    result, expires = claim.split(".")
    if time.time() > int(expires):
        raise Forbidden("This replay link has expired. Open the replay again from the harvest's page.")
    return UUID(result)
