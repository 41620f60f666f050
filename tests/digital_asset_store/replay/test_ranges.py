import gzip
import io
import random
import wave

import pytest

from tests.warcs import chunked, digest, response, revisit

URL = "http://a.test/film"
FILM = random.Random(1).randbytes(1_500_000)
SIZE = len(FILM)


def film(body=FILM, **details):
    return response(URL, body, mime="video/mp4", **details)


STORED = {
    "plain": lambda: [film()],
    "chunked": lambda: [film(chunked(FILM, 70_001), headers=["Transfer-Encoding: chunked"])],
    "encoded": lambda: [film(gzip.compress(FILM, 1), headers=["Content-Encoding: gzip"])],
    "revisit": lambda: [response(f"{URL}2", FILM, mime="video/mp4"), revisit(URL, digest(FILM))],
}


@pytest.mark.parametrize("stored", STORED)
def test_a_range_gets_just_its_bytes_however_the_file_is_stored(replay, stored):
    client = replay(*STORED[stored]())

    for asked, first, last in [
        ("0-0", 0, 0),
        ("500000-1200000", 500_000, 1_200_000),
        ("1400000-", 1_400_000, SIZE - 1),
        ("-10", SIZE - 10, SIZE - 1),
        ("7-99999999", 7, SIZE - 1),
    ]:
        answer = client.get(f"/2020mp_/{URL}", Range=f"bytes={asked}")
        assert (answer.status, answer.headers["Content-Range"]) == (206, f"bytes {first}-{last}/{SIZE}")
        assert answer.body == FILM[first : last + 1]
    beyond = client.get(f"/2020mp_/{URL}", Range=f"bytes={SIZE}-")
    assert (beyond.status, beyond.headers["Content-Range"]) == (416, f"bytes */{SIZE}")


@pytest.mark.parametrize(
    "headers",
    [
        *(
            {"Range": asked}
            for asked in ("bytes=0-1,5-6", "bytes=5-2", "bytes=-", "lines=1-2", "bytes=" + "9" * 99)
        ),
        {"Range": "bytes=0-1", "If_Range": '"another"'},
    ],
)
def test_a_range_that_cannot_be_honoured_gets_the_whole_file(replay, headers):
    answer = replay(film(b"0123456789")).get(f"/2020mp_/{URL}", **headers)

    assert (answer.status, answer.body, answer.headers["Accept-Ranges"]) == (200, b"0123456789", "bytes")


def part(first, last, second):
    held = [f"Content-Range: bytes {first}-{last}/10"]
    return film(b"0123456789"[first : last + 1], status=206, headers=held, when=f"2020060112000{second}")


def test_of_a_film_captured_in_parts_the_one_that_holds_the_range_answers(replay):
    client = replay(part(0, 3, 0), part(4, 7, 1))

    def get(asked):
        answer = client.get(f"/20200601120000mp_/{URL}", Range=f"bytes={asked}")
        return answer.status, answer.headers["Content-Range"], answer.body

    assert get("1-") == (206, "bytes 1-3/10", b"123")
    assert get("5-6") == (206, "bytes 5-6/10", b"56")
    assert get("8-") == (416, "bytes */10", b"")


def test_a_whole_capture_comes_before_a_nearer_part(replay):
    client = replay(part(0, 3, 0), film(b"0123456789", when="20100101000000"))

    assert client.get(f"/2020mp_/{URL}", Range="bytes=2-").body == b"23456789"


def test_a_browser_seeks_in_a_recording(replay, visit):
    with wave.open(sound := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(8000 * 600))
    client = replay(
        response("http://a.test/", '<audio src="/talk.wav" preload="metadata"></audio>'),
        response("http://a.test/talk.wav", sound.getvalue(), mime="audio/wav"),
    )
    page = visit(f"{client.origin}/2020mp_/http://a.test/", client.origin)
    page.wait_for_function("document.querySelector('audio').duration === 600")

    reached = page.locator("audio").evaluate(
        "(it) => new Promise((resolve) => { it.onseeked = () => resolve(it.currentTime);"
        " it.currentTime = 590 })"
    )

    assert reached == 590
