import json

from harvest_agent.builtin import finding
from tests.harvest_agent.builtin.crawling import harvest


def test_a_guess_is_logged_as_one_and_is_no_failure_if_wrong(site, tmp_path):
    site.page("/in/", body="<script src=/js/app.js></script>")
    site.file(
        "/js/app.js", 'f("pic.png", "./chunk.js", "/api/list.json", "/out/page", "/in/page", "text/html")'
    )
    site.file("/api/list.json", json.dumps({"a": ["photo.jpg"]}))

    result = harvest(tmp_path, site.url("/in/"), guess_links=True)

    assert {line[3].removeprefix(site.url("")): line[4] for line in result.log[2:]} == {
        "/js/app.js": "E",
        "/favicon.ico": "X",
        "/js/chunk.js": "EX",
        "/in/pic.png": "EX",
        "/in/page": "EX",
        "/api/list.json": "EX",
        "/api/photo.jpg": "EXX",
        "/in/photo.jpg": "EXX",
    }
    assert result.left_out == {site.url("/out/page"): "scope"}
    progress = result.outcome.progress
    assert (progress.done, progress.captured, progress.failed) == (3, 3, 0)


def test_nothing_is_guessed_when_guessing_is_off(site, tmp_path):
    site.page("/", body="<script src=a.js></script><script>f('b.png')</script>")
    site.file("/a.js", 'import "./c.js"; f("d.png")')

    assert harvest(tmp_path, site.url(), guess_links=False).paths == ["/", "/a.js", "/c.js"]


def test_the_usual_icon_is_not_tried_if_the_page_names_its_own(site, tmp_path):
    site.page("/", body='<link rel="shortcut icon" href=own.png>')

    assert harvest(tmp_path, site.url(), guess_links=True).paths == ["/", "/own.png"]


def test_a_site_that_answers_every_guess_with_its_front_page_does_not_lead_on(site, tmp_path):
    page = "<script>f('more/page.html', 'more/app.js')</script>"
    for path in ("/", "/more/page.html", "/more/app.js", "/favicon.ico"):
        site.file(path, page, content_type="text/html")

    result = harvest(tmp_path, site.url(), guess_links=True)

    assert result.paths == ["/", "/favicon.ico", "/more/app.js", "/more/page.html"]


def test_guesses_lead_to_guesses_only_three_deep(site, tmp_path):
    for number in range(9):
        site.file(f"/{number}.json", json.dumps({"next": f"/{number + 1}.json"}))

    harvest(tmp_path, site.url("/0.json"), guess_links=True)

    assert site.requested_paths[-1] == "/3.json"


def test_one_document_gives_only_so_many_guesses(site, tmp_path, monkeypatch):
    monkeypatch.setattr(finding, "GUESSES_BY_DEPTH", (5,))
    site.file("/a.json", json.dumps([f"{number}.png" for number in range(50)]))

    result = harvest(tmp_path, site.url("/a.json"), guess_links=True)

    assert len(result.urls) == 1 + 5
    assert result.logged(site.url("/a.json"))[-1] == "guessesTrunc"


def test_wrong_guesses_cannot_far_outnumber_captures_but_right_ones_go_on(
    site, other_site, tmp_path, monkeypatch
):
    monkeypatch.setattr(finding, "UNPROVEN_GUESSES", 10)
    for each in (site, other_site):
        for page in range(10):
            pictures = [f"/{page}/{number}.png" for number in range(5)]
            each.page(
                f"/{page}/",
                links=[f"/{page + 1}/"],
                body=f"<link rel=icon href=/0/><script>{pictures}</script>",
            )
            for picture in pictures if each is other_site else ():
                each.file(picture)
        harvest(
            tmp_path / str(each.port), each.url("/0/"), scope="host", guess_links=True, host_connections=1
        )

    wrong, right = (
        sum(path.endswith(".png") for path in each.requested_paths) for each in (site, other_site)
    )
    assert (wrong, right) == (10 + 10, 50)
