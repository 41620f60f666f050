import random

import pytest

from core_server.authority import Privilege, Scope
from core_server.comparing import baselines
from core_server.comparing.page_text import MOST_LINES, PageText, text_of
from core_server.comparing.text_difference import MOST_SHOWN, difference_of
from core_server.harvests.finding import get_harvest
from core_server.harvests.starting import ask_for_harvest
from core_server.review import notes
from core_server.review.services import endorse, reject, unendorse
from harvestry_common.errors import Conflict, Forbidden, Invalid
from wsdl.exploring import Payload
from wsdl.mtom import Attachment


def again(library, **options):
    harvest = library.do(ask_for_harvest, 1, **options).harvest.id
    library.deliver(*library.start(harvest))
    return harvest


def baseline(library, find, harvest):
    with library.database.reading() as session:
        result = find(session, get_harvest(session, library.admin, harvest))
        return result and result.harvest_id


def test_the_previous_harvest_is_the_last_whole_one_that_stands(any_library):
    library = any_library
    first = library.harvested("https://example.org/", "https://example.org/b")
    library.do(reject, again(library), "Bad")
    again(library, is_test=True)
    partial = again(library, only_seeds=["https://example.org/b"])
    library.harvested("https://example.net/")
    last = again(library)

    assert [baseline(library, baselines.previous_of, each) for each in (first, partial, last)] == [
        None,
        None,
        first,
    ]
    library.do(endorse, partial, 1, "")
    with pytest.raises(Conflict, match="only some of the seeds"):
        library.do(baselines.choose_reference, partial)


def test_a_reference_is_an_endorsed_harvest_that_a_reviewer_chose(any_library):
    library = any_library
    first, second, third = library.harvested(), again(library), again(library)
    with pytest.raises(Conflict, match="it is harvested"):
        library.do(baselines.choose_reference, first)
    for each in (first, second):
        library.do(endorse, each, 1, "")
        library.do(baselines.choose_reference, each)
    with pytest.raises(Forbidden):
        library.do(
            baselines.choose_reference, first, by=library.user("reader", Scope.ALL, [Privilege.VIEW_RECORDS])
        )

    library.do(baselines.drop_reference, first)
    assert [baseline(library, baselines.reference_of, each) for each in (first, second, third)] == [
        second,
        None,
        second,
    ]

    library.do(unendorse, second)
    assert baseline(library, baselines.reference_of, third) is None


def test_notes_are_kept_by_page_however_its_address_is_spelt(any_library):
    harvest, long = any_library.harvested(), "https://example.org/" + "ā" * 5000
    for url, note in [
        (long, "One"),
        ("https://example.org/", "Two"),
        ("http://www.example.org", "Three"),
    ] * 2:
        any_library.do(notes.add_note, harvest, url, note)

    assert any_library.do(notes.noted_pages, harvest) == [long, "https://example.org/"]
    assert [each.note for each in any_library.do(notes.notes_on, harvest, "https://example.org")] == [
        "Two",
        "Three",
    ]


def read(body, media_type="text/html"):
    return text_of(
        Payload(
            media_type.partition(";")[0],
            media_type,
            len(body),
            Attachment.of_bytes(body.encode() if isinstance(body, str) else body),
        )
    )


def shown(before, after):
    signs = {"same": " ", "removed": "-", "added": "+"}
    return [
        line.skipped
        or signs[line.kind] + " ".join(f"[{text}]" if marked else text for text, marked in line.parts)
        for line in difference_of(PageText(before), PageText(after)).lines
    ]


@pytest.mark.parametrize(
    ("body", "media_type", "lines"),
    [
        (
            "<title>T</title><script>a<b</script><p>One <b>bo</b>ld\nword<br>Two &amp; more",
            "text/html",
            ["T", "One bold word", "Two & more"],
        ),
        ("<table><tr><td>a<td>b<tr><td>c</table><!-- no --><style>p{}</style>", "text/html", ["a b", "c"]),
        ('<meta charset="shift_jis"><p>日本語'.encode("shift_jis"), "text/html", ["日本語"]),
        ("<p>Māori".encode("utf-16"), "text/html", ["Māori"]),
        ("<p>café au lait".encode("cp1252"), "text/html", ["café au lait"]),
        (
            '<?xml version="1.0" encoding="utf-8"?><html><p>Māori</p></html>',
            "application/xhtml+xml",
            ["Māori"],
        ),
        ("<p>Привет".encode("koi8-r"), "text/html; charset=koi8-r", ["Привет"]),
        ("<b>\n\nplain", "text/plain", ["<b>", "plain"]),
        ("", "text/html", []),
        ("<!-- only this -->", "text/html", []),
        pytest.param("<div>" * 100_000 + "deep", "text/html", ["deep"], id="deep"),
        # A parser that keeps a stack of open elements needs minutes for this.
        pytest.param("<b>" * 280_000 + "</i>" * 280_000 + "end", "text/html", ["end"], id="misnested"),
        ("a<svg><text>no</text></svg><NOSCRIPT>b</NOSCRIPT>1 < 2<SCRIPT>x", "text/html", ["a", "b", "1 < 2"]),
    ],
)
def test_a_pages_text_is_what_a_reader_sees(body, media_type, lines):
    assert read(body, media_type) == PageText(lines)


def test_only_text_is_read_and_only_its_beginning():
    def endless():
        while True:
            yield b"<p>More and more</p>" * 1000

    text = text_of(Payload("text/html", "text/html", 10**12, Attachment(endless(), None)))

    assert (len(text.lines), text.is_cut) == (MOST_LINES, True)
    with pytest.raises(Invalid, match="image/png"):
        read(b"\x89PNG", "image/png")


def test_a_difference_marks_the_words_and_folds_what_is_unchanged():
    before = [*"abcdef", "Open from 9 to 5", *"ghijkl", "Gone"]
    after = [*"abcdef", "Open from 10 to 5", *"ghijkl"]

    assert shown(before, after) == [
        *(4, " e", " f", "-Open from [9] to 5", "+Open from [10] to 5"),
        *(" g", " h", 2, " k", " l", "-Gone"),
    ]


def test_a_difference_accounts_for_every_line_of_both_texts():
    chance = random.Random(1)
    for _ in range(300):
        before, after = (
            [str(chance.randrange(kinds)) for _ in range(chance.randrange(70))]
            for kinds in [chance.choice([3, 60])] * 2
        )
        rebuilt = {"removed": [], "added": []}
        for line in difference_of(PageText(before), PageText(after)).lines:
            text = " ".join(text for text, _ in line.parts)
            if line.kind in rebuilt:
                rebuilt[line.kind].append(text)
            else:
                at = len(rebuilt["removed"])
                for each in rebuilt.values():
                    each += before[at : at + line.skipped] or [text]
        assert (rebuilt["removed"], rebuilt["added"]) == (before, after)


def test_a_page_with_every_other_line_changed_is_counted_whole_and_shown_in_part():
    before = [f"line {n}" for n in range(MOST_LINES)]
    after = [each + "!" * (n % 2) for n, each in enumerate(before)]

    found = difference_of(PageText(before), PageText(after))

    assert (found.removed, found.added, len(found.lines), found.has_more) == (2500, 2500, MOST_SHOWN, True)
