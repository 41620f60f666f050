"""Servers' certificates are checked, but a bad one is only noted: neglected sites most need archiving."""

import os
import time
from functools import cache

FIELD = "Harvestry-Certificate"

_FAULTS = {
    "expired": "has expired",
    "not-yet-valid": "is not valid yet",
    "self-signed": "is self-signed",
    "unknown-issuer": "is from an unknown issuer",
    "wrong-host": "is for another host",
    "invalid": "is not valid",
}

# OpenSSL's X509_V_ERR codes.
_BY_CODE = {9: "not-yet-valid", 10: "expired", 18: "self-signed", 62: "wrong-host", 64: "wrong-host"}
_BY_CODE |= dict.fromkeys((2, 19, 20, 21), "unknown-issuer")
_REMEMBERED, _REMEMBERED_SECONDS = 10_000, 3600


def remark(origin: str, fault: str) -> str:
    return f"The certificate of {origin} {_FAULTS[fault]}, which is recorded and does not stop a harvest."


@cache
def _bundled_authorities() -> str:
    import certifi

    return certifi.where()


def authorities() -> str:
    named = os.environ.get("SSL_CERT_FILE", "")
    return named if os.access(named, os.R_OK) else _bundled_authorities()


class Certificates:
    """The origins whose check failed, which are then fetched unchecked for a while."""

    def __init__(self) -> None:
        self._faults: dict[str, tuple[str, float]] = {}

    def fault_of(self, origin: str) -> str:
        fault, until = self._faults.get(origin, ("", 0.0))
        return fault if time.monotonic() < until else ""

    def note(self, origin: str, code: int, message: str) -> None:
        if len(self._faults) >= _REMEMBERED:
            self._faults.clear()
        # libcurl compares the names itself, and gives no code for that.
        fault = _BY_CODE.get(code, "wrong-host" if "name" in message else "invalid")
        self._faults[origin] = (fault, time.monotonic() + _REMEMBERED_SECONDS)
