"""Why a call between services failed over TLS, and what the operator can do about it."""

import ssl
from pathlib import Path

# OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID, _EXPIRED, _OTHER_NAME, _OTHER_ADDRESS = 9, 10, 62, 64


def tls_fault(error: BaseException, authority: Path | None) -> str:
    """A clause and the remedy, as after “X cannot be called: ”. Empty unless TLS is at fault."""
    if authority and not authority.is_file():
        return f"the caller's authority, {authority}, is missing. Put it back, or correct the setting."
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return _unverified(cause, authority)
    reason = getattr(cause, "reason", None)
    if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return "it does not speak TLS. Give it a tls_certificate, or call it at an address with http://."
    if reason == "NO_CERTIFICATE_OR_CRL_FOUND" or getattr(cause, "library", None) == "X509":
        return f"the caller's authority, {authority}, holds no certificate in PEM. Put the right file there."
    return ""


def _unverified(error: ssl.SSLCertVerificationError, authority: Path | None) -> str:
    if error.verify_code == _EXPIRED:
        return "its certificate has expired. Renew it, as `harvestry hosts renew` does, and restart it."
    if error.verify_code == _NOT_YET_VALID:
        return "its certificate is not valid yet. Check the clocks of both machines."
    if error.verify_code in (_OTHER_NAME, _OTHER_ADDRESS):
        return (
            "its certificate is for another name. Call it by a name that the certificate bears, or have "
            "one issued for this address."
        )
    remedy = (
        f"Add the authority that signed it to {authority}, on the caller's machine."
        if authority
        else "Name the authority that signed it in the caller's settings, as tls_authority "
        "(or as authority, in a replica's or an archive's table)."
    )
    return f"its certificate is not trusted ({error.verify_message}). {remedy}"
