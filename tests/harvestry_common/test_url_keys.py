import json
import random
from urllib.parse import quote

import pytest

from harvestry_common.url_keys import url_key


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("http://example.com", "com,example)/"),
        ("HTTPS://user:secret@WWW2.Example.com.:443/A/B/#top", "com,example)/a/b"),
        ("example.com/a", "com,example)/a"),
        ("http://a.test:8080/?", "test,a:8080)/"),
        ("http://a.test:443/", "test,a:443)/"),
        ("http://a.test/x/./y/../../z//w", "test,a)/z/w"),
        ("http://a.test/?b=2&a-z=1&a=2&a=1&a", "test,a)/?a&a=1&a=2&a-z=1&b=2"),
        ("http://a.test/x y%2Fz%2541%", "test,a)/x%20y/za%25"),
        ("http://a.test/š%e9", "test,a)/%c5%a1%e9"),
        ("http://bücher.example/", "example,xn--bcher-kva)/"),
        ("http://b%C3%BCcher.example/", "example,xn--bcher-kva)/"),
        ("http://xn--ho-hia.example/", "example,xn--ho-hia)/"),
        ("http://127.0.0.1:8000/", "1,0,0,127:8000)/"),
        ("http://3232235777/", "1,1,168,192)/"),
        ("http://[::1]:8000/", "::1:8000)/"),
        (f"http://a.test/?x=1&PHPSESSID={'a' * 32}&y=2", "test,a)/?x=1&y=2"),
        ("http://a.test/?CFID=1&CFTOKEN=2&y=2", "test,a)/?y=2"),
        (f"http://a.test/(S({'a' * 24}))/Page.aspx", "test,a)/page.aspx"),
        ("dns:a.test", "dns:a.test"),
        ("", "-"),
    ],
)
def test_keys_are_those_of_the_wayback_family(url, key):
    assert url_key(url) == key


def test_keys_agree_with_the_sample_indexes(samples):
    lines = [
        line.split(" ", 2) for path in samples.glob("pywb/*.cdxj") for line in path.read_text().splitlines()
    ]

    assert len(lines) > 150
    assert [url_key(json.loads(fields)["url"]) for _, _, fields in lines] == [key for key, _, _ in lines]


def test_spellings_of_one_url_share_a_key():
    chance = random.Random(1)
    for _ in range(500):
        path = "".join(chance.choices("aB é~+(;", k=8)) + "x"
        parameters = [f"{chance.choice('abc')}={chance.randrange(9)}" for _ in range(3)]
        plain = f"http://a.test/{path}?{'&'.join(parameters)}"
        chance.shuffle(parameters)
        assert url_key(f"https://www.A.test:443/q/../{quote(path)}/?{'&'.join(parameters)}#x") == url_key(
            plain
        )


def test_any_text_has_a_key_that_fits_in_an_index_line():
    chance = random.Random(2)
    parts = ["http://", "://", *"/.:@[]%?#&= \n\0aé²9\udce9", "%25", "xn--", "..", ".aspx", "a" * 70]
    for _ in range(5000):
        key = url_key("".join(chance.choices(parts, k=chance.randrange(12))))
        assert key.isascii()
        assert key.isprintable()
        assert key.split() == [key]


def test_escapes_nested_to_any_depth_are_undone():
    assert url_key("http://a.test/%" + "25" * 50_000 + "41") == "test,a)/a"


def test_an_endless_host_name_is_escaped_and_not_put_into_punycode():
    name = "".join(map(chr, range(0x4E00, 0x9E00))) * 5

    assert url_key(f"http://{name}.test/") == f"test,{quote(name).lower()})/"
