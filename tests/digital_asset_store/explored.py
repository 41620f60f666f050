"""A small site with one URL of every outcome, as a crawl leaves it."""

import gzip

from tests.warcs import chunked, redirect, response

SITE = "https://example.org"
HOME, NEWS, STORY = f"{SITE}/", f"{SITE}/news/", f"{SITE}/news/m%C4%81ori.html"
LOGO, GONE, SLOW = "https://cdn.example.net/logo.png", f"{SITE}/news/gone", f"{SITE}/slow"
PRIVATE, ELSEWHERE, OLD = f"{SITE}/private/", "https://elsewhere.example/", "https://old.example.org/"


def fetched(url, status=200, via="-", hops="-", size=100, seed=HOME):
    """A line of crawl.log."""
    return f"2020-06-01T12:00:00.000Z {status} {size} {url} {hops} {via} text/html #001 - - {seed} -\n"


def records():
    packed = ["Content-Encoding: gzip", "Transfer-Encoding: chunked"]
    return [
        response(HOME, "<h1>Home</h1>"),
        response(f"{SITE}/robots.txt", status=404),
        response(NEWS),
        response(STORY, chunked(gzip.compress(b"<p>Kia ora"), 7), headers=packed),
        response(LOGO, b"\x89PNG", mime="image/png"),
        response(GONE, status=404),
        response(f"{SITE}/news-letter.pdf", b"%PDF", mime="application/pdf"),
        redirect(OLD, HOME),
    ]


LOG = "".join(
    [
        fetched(HOME),
        fetched(f"{SITE}/robots.txt", 404, HOME, "P"),
        fetched(NEWS, via=HOME, hops="L"),
        fetched(STORY, via=NEWS, hops="LL"),
        fetched(LOGO, via=STORY, hops="LLE", size=5000),
        fetched(GONE, 404, NEWS, "LL"),
        fetched(f"{SITE}/news-letter.pdf", via=HOME, hops="L"),
        fetched(SLOW, -2, HOME, "L", "-"),
        fetched(OLD, 301, seed=OLD),
        "a line that is no fetch\n",
    ]
)
LEFT_OUT = f"{PRIVATE}\t{HOME}\trobots: Disallow: /private/\n{ELSEWHERE}\t{NEWS}\tscope: under no seed\n"
