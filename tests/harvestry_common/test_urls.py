import random

import pytest

from harvestry_common.errors import Invalid
from harvestry_common.urls import host_of, origin_of, parse_seed, resolve


@pytest.mark.parametrize(
    ("pasted", "seed"),
    [
        ("  HTTP://Example.ORG:80/a b#top\n", "http://example.org/a%20b"),
        ("www.gov.test", "https://www.gov.test/"),
        ("//example.org/a", "https://example.org/a"),
        ("example.org:8443/a?b=http://c", "https://example.org:8443/a?b=http://c"),
        ("bücher.example", "https://xn--bcher-kva.example/"),
        ("http://xn--ho-hia.example/", "http://xn--ho-hia.example/"),
        ("localhost:8000", "http://localhost:8000/"),
        ("127.0.0.1:8000/docs/", "http://127.0.0.1:8000/docs/"),
        ("[::1]:8000", "http://[::1]:8000/"),
        ("https://example.org/@name", "https://example.org/@name"),
    ],
)
def test_a_pasted_seed_is_read_as_a_browser_would(pasted, seed):
    assert parse_seed(pasted) == seed


@pytest.mark.parametrize(
    ("pasted", "advice"),
    [
        (" ", "cannot be empty"),
        ("ftp://example.org/", "starts with http:// or https://"),
        ("javascript:alert(1)", "starts with http:// or https://"),
        ("two words", "address bar"),
        ("http://", "address bar"),
        ("http://example.org:99999/", "address bar"),
        ("http://example.org/\udcff", "address bar"),
        ("example.org/" + "x" * 2048, "the most is 2,048"),
        ("https://ann:secret@example.org/", "Remove the part before the @"),
        ("ann:secret@example.org", "starts with http:// or https://"),
    ],
)
def test_a_bad_seed_is_refused_with_advice_and_without_its_password(pasted, advice):
    with pytest.raises(Invalid, match=advice) as refusal:
        parse_seed(pasted)

    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("link", "url"),
    [
        ("../c#part", "https://a.test/c"),
        ("", "https://a.test/a/b?q"),
        (" \\x\ty ", "https://a.test/xy"),
        ("/š.png", "https://a.test/%C5%A1.png"),
        ("//ann:secret@b.test/@x", "https://b.test/@x"),
        ("data:image/png;base64,/9j/AAAA", None),
        ("mailto:ann@a.test", None),
        ("http://[", None),
    ],
)
def test_a_link_resolves_to_a_web_url_or_to_nothing(link, url):
    assert resolve("https://a.test/a/b?q", link) == url


@pytest.mark.parametrize(
    ("url", "origin", "host"),
    [
        ("http://a/", "http://a", "a"),
        ("https://a.test:8443/x:y", "https://a.test:8443", "a.test"),
        ("http://[::1]/", "http://[::1]", "[::1]"),
        ("http://[::1]:81/", "http://[::1]:81", "[::1]"),
    ],
)
def test_origin_and_host(url, origin, host):
    assert (origin_of(url), host_of(url), host_of(origin)) == (origin, host, host)


def test_any_resolved_url_is_settled_and_fits_in_a_log_column():
    generator = random.Random(1)
    pieces = [
        "http://",
        "//",
        "/",
        "..",
        "a",
        "é",
        "%",
        "%2e",
        " ",
        "\n",
        "\0",
        "?",
        "#",
        "@",
        ":",
        "[",
        "\\",
    ]
    for _ in range(5000):
        link = "".join(generator.choices(pieces, k=generator.randint(0, 8)))
        if url := resolve("http://a.test/b/c", link):
            assert resolve("https://other.test/", url) == url
            assert url.isascii() and url.isprintable() and " " not in url


def test_an_endless_seed_is_refused_for_its_length():
    with pytest.raises(Invalid, match="1,000,015 characters"):
        parse_seed("https://a.test/" + "a" * 10**6)
