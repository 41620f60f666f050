import pytest

from harvest_agent.builtin.robots import Rules


@pytest.mark.parametrize(
    ("text", "path", "line"),
    [
        ("User-agent: *\nDisallow: /\nAllow: /a\ndisallow : /a/b # why", "/a/b/c", "Disallow: /a/b"),
        ("User-agent: *\rDisallow: /*/out/\rDisallow: /*.pdf$", "/a/out/x", "Disallow: /*/out/"),
        ("User-agent: *\nDisallow: /é", "/%C3%A9", "Disallow: /é"),
        ("User-agent: other\nDisallow: /a/b\nUser-agent: *\nDisallow: /a", "/a/b", "Disallow: /a"),
        (
            "User-agent: *\nDisallow: /a/b\nUser-agent: Harvestry/1\nUser-agent: x\nDisallow: /a",
            "/a/b",
            "Disallow: /a",
        ),
    ],
)
def test_the_line_that_forbids_a_url_is_named(text, path, line):
    rules = Rules.of(text, 0)

    assert not rules.allow(f"http://a.test{path}")
    assert rules.line_against(f"http://a.test{path}") == line
