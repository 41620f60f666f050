"""TLS for test sites, with certificates that are good or bad in a chosen way."""

import ssl
from datetime import UTC, datetime

import trustme

AUTHORITY = trustme.CA()


def tls(fault=""):
    authority = trustme.CA() if fault == "unknown-issuer" else AUTHORITY
    dates = {"not_after": datetime(2020, 1, 1, tzinfo=UTC)} if fault == "expired" else {}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    name = "other.test" if fault == "wrong-host" else "127.0.0.1"
    authority.issue_cert(name, **dates).configure_cert(context)
    return context
