import pytest

from webapp.addresses import readable


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/m%C4%81ori/%e6%97%a5?q=%D8%B9", "/māori/日?q=ع"),
        ("/a%2Fb%20c%25C4%2581", "/a%2Fb%20c%25C4%2581"),
        ("/caf%E9", "/caf%E9"),
        ("/%C4%81%E2%80%AEgnp.exe", "/ā%E2%80%AEgnp.exe"),
        ("/a%E2%88%95b%C2%A0%E3%85%A4", "/a%E2%88%95b%C2%A0%E3%85%A4"),
    ],
)
def test_letters_are_decoded_and_nothing_that_could_disguise_an_address(path, shown):
    assert readable(f"https://example.org{path}") == f"https://example.org{shown}"
