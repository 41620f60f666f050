"""The one family of errors. Each is translated once: to a page, a SOAP fault or a line on standard error."""

from http import HTTPStatus


class HarvestryError(Exception):
    """A refusal or failure whose message names the cause and the remedy. `code` never changes."""

    code = "internal_error"
    status = HTTPStatus.INTERNAL_SERVER_ERROR


class Invalid(HarvestryError):
    code = "invalid"
    status = HTTPStatus.BAD_REQUEST

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class BadSetting(Invalid):
    code = "bad_setting"


class Malformed(Invalid):
    code = "malformed"


class ChecksumMismatch(Invalid):
    code = "checksum_mismatch"


class FormatTooNew(Invalid):
    code = "format_too_new"


class TooLarge(Invalid):
    code = "too_large"
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class NotAuthenticated(HarvestryError):
    code = "not_authenticated"
    status = HTTPStatus.UNAUTHORIZED


class Forbidden(HarvestryError):
    code = "forbidden"
    status = HTTPStatus.FORBIDDEN


class NotFound(HarvestryError):
    code = "not_found"
    status = HTTPStatus.NOT_FOUND


class Conflict(HarvestryError):
    """The request is sound, but not in the state that things are in now."""

    code = "conflict"
    status = HTTPStatus.CONFLICT


class EditedMeanwhile(Conflict):
    code = "edited_meanwhile"

    def __init__(self, message: str, *, revision: int = 0) -> None:
        super().__init__(message)
        self.revision = revision


class NameTaken(Conflict):
    code = "name_taken"


class WrongOffset(Conflict):
    code = "wrong_offset"


class Unavailable(HarvestryError):
    """Nothing is wrong with the request: wait, and make it again."""

    code = "unavailable"
    status = HTTPStatus.SERVICE_UNAVAILABLE


class Busy(Unavailable):
    code = "busy"


class TooManyRequests(Busy):
    code = "too_many_requests"
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, message: str, *, seconds: int = 1) -> None:
        super().__init__(message)
        self.seconds = seconds


class TooSlow(Unavailable):
    code = "too_slow"
    status = HTTPStatus.REQUEST_TIMEOUT


class NoSpace(Unavailable):
    code = "no_space"


class WrongInstallation(Unavailable):
    code = "wrong_installation"


def error_for(code: str, message: str) -> HarvestryError:
    """Rebuild an error that crossed a process boundary."""
    family = [HarvestryError]
    for kind in family:
        if kind.code == code:
            return kind(message)
        family.extend(kind.__subclasses__())
    return HarvestryError(message)
