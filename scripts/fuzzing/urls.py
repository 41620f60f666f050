"""Seeds, links and the keys that URLs are indexed under."""

import re
from contextlib import suppress

from fuzzing import Target, words
from harvestry_common.errors import Invalid
from harvestry_common.url_keys import url_key
from harvestry_common.urls import folder_of, host_of, origin_of, parse_seed, resolve, with_query_in

BASE = "http://a.test/d/page?q"
# Like Wayback, a key drops only one `www`, session id or step above the root, so these change once more.
PEELED = re.compile(r"www|id=|aspsession|\.aspx|/\.\.(?:[/?]|\Z)|,,")


def check(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    assert re.fullmatch("[!-~]+", url_key(text))
    with suppress(Invalid):
        seed = parse_seed(text)
        assert parse_seed(seed) == resolve(BASE, seed) == seed
    assert text.isascii() <= (with_query_in("cp1252", text) == text)
    if (url := resolve(BASE, with_query_in("shift_jis", text))) is None:
        return
    assert re.fullmatch(r'https?://[!"$-~]+', url) and "@" not in origin_of(url)
    assert resolve(BASE, url) == url
    assert folder_of(url).startswith(origin_of(url)) and host_of(url) in origin_of(url)

    key = url_key(url)
    assert url_key(f" {url}#fragment\n") == key
    # Wayback also undoes an escaped question mark in the path, which then reads as a query.
    if "?" in url_key(url.partition("?")[0]):
        return
    if re.fullmatch("[a-z-]+(?:\\.[a-z-]+)*", host_of(url)) and not PEELED.search(key):
        place, _, path = key.partition(")")
        name, colon, port = place.partition(":")
        again = f"{url.partition(':')[0]}://{'.'.join(reversed(name.split(',')))}{colon}{port}{path}"
        assert url_key(again) == key


URLS = Target(
    check,
    lambda: [
        b"HTTPS://user:secret@WWW2.Example.com.:443/A/./b/../%2541 c/?b=2&a=1#top",
        "bücher.example/š?é".encode(),
        b"http://[::1]:8000/(S(" + b"a" * 24 + b"))/p.aspx?cfid=1&cftoken=2&sid=" + b"0" * 32,
        b"//3232235777/",
        b"../x?y",
        b"dns:a.test",
    ],
    words(
        "http:// https: // /../ /./ %2e %2F %25 %23 %3F %26 %00 @ :80 : [ ] ? & # \\ \t · xn-- 0x7f . ß 。 ²"
    ),
)
