"""Reading a form off a request."""

from http import HTTPStatus
from typing import Any
from urllib.parse import parse_qs

import multipart

from harvestry_common import wording
from harvestry_common.errors import Malformed, TooLarge
from webapp.routes import Route
from webapp.visit import Fields, Upload

MAX_FORM_BYTES = 10**6
MAX_UPLOAD_BYTES = 20 * 10**6
MAX_FIELDS = 20_000
MAX_PARTS = 500
FORM_TYPE = "application/x-www-form-urlencoded"
UPLOAD_TYPE = "multipart/form-data"


class _LengthRequired(Malformed):
    status = HTTPStatus.LENGTH_REQUIRED


def read_form(request: Any, route: Route) -> Fields:
    body = request.body
    if "Transfer-Encoding" in request.headers:
        raise _LengthRequired("Send the form with a Content-Length, as browsers do, and not in chunks.")
    if not body.length:
        return Fields({})
    with_files = route.takes_files and body.content_type.value == UPLOAD_TYPE
    limit = (route.most_bytes or MAX_UPLOAD_BYTES) if with_files else MAX_FORM_BYTES
    if body.length > limit:
        remedy = "choose a smaller file" if with_files else "shorten it"
        raise TooLarge(f"This form may hold {wording.size(limit)}. Go back and {remedy}.")
    if with_files:
        return _with_files(request.wsgi_environ, limit)
    if body.content_type.value != FORM_TYPE:
        raise Malformed(f"Send the form as {FORM_TYPE}.")
    encoded = request.wsgi_environ["wsgi.input"].read()
    if encoded.count(b"&") >= MAX_FIELDS:
        raise TooLarge(f"A form may have {MAX_FIELDS:,} fields. Go back and choose fewer things at a time.")
    try:
        return Fields(parse_qs(encoded.decode(), keep_blank_values=True, errors="strict"))
    except UnicodeError:
        raise Malformed("Send the form in UTF-8.") from None


def _with_files(environ: dict[str, Any], limit: int) -> Fields:
    limits = {"spool_limit": limit, "memory_limit": limit, "part_limit": MAX_PARTS}
    try:
        fields, files = multipart.parse_form_data(environ, strict=True, **limits)
    except multipart.ParserLimitReached:
        raise TooLarge(
            f"A form with files may have {MAX_PARTS} fields, each with a short name. Go back and send fewer."
        ) from None
    except (multipart.MultipartError, UnicodeError) as error:
        raise Malformed(f"The form cannot be read ({error}). Send it again.") from None
    uploads = {name: Upload(part.filename, part.raw) for name, part in files.items() if part.filename}
    return Fields({name: fields.getall(name) for name in fields}, uploads)
