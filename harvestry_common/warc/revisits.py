"""Revisit records: a response's own header, with a reference in place of a payload that is held already."""

from collections.abc import Callable
from typing import NamedTuple

IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"

OMITTED_LENGTH = "Harvestry-Omitted-Length"
"""The bytes of body that a revisit leaves out. It also tells replay that the header is as received."""


class Original(NamedTuple):
    """A whole response, never a revisit. The values are its record's, to the letter."""

    url: str
    date: str
    record_id: str


Originals = Callable[[str], Original | None]
"""From a labelled payload digest to a record that holds the payload."""


def reference_to(original: Original, payload_digest: str, omitted: int) -> dict[str, str] | None:
    """The fields that make a response's record a revisit, or None if it would be no smaller for them."""
    added = {
        "WARC-Profile": IDENTICAL_PAYLOAD,
        "WARC-Refers-To": original.record_id,
        "WARC-Refers-To-Target-URI": original.url,
        "WARC-Refers-To-Date": original.date,
        OMITTED_LENGTH: str(omitted),
    }
    if omitted <= sum(len(f"{name}: {value}\r\n") for name, value in added.items()):
        return None
    return {"WARC-Type": "revisit", "WARC-Payload-Digest": payload_digest, **added}
