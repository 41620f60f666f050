"""What lies behind a button, and pages that only a script in a file gives away."""

from harvest_agent.browser import trials
from tests.harvest_agent.browser.application import PROSE, rendered


def test_load_more_is_pressed_until_it_brings_no_more_and_tabs_are_opened(site, harvest, tmp_path):
    site.file(
        "/list.js",
        """let number = 0;
        more.onclick = () => fetch("/more/" + ++number).then(answer => answer.json())
          .then(name => name && (list.innerHTML += `<a href="/${name}">${name}</a>`));
        tab.onclick = () => fetch("/of-" + "tab");
        folds.onclick = () => { fetch("/fold/" + folds.dataset.n++); rest.hidden = !rest.hidden }""",
    )
    site.page(
        "/",
        body=f"""{PROSE}<p id=list></p><button id=more>Load more…</button><b id=tab role=tab>Maps</b>
        <button id=folds data-n=0>Show more</button><p id=rest hidden>The rest</p>
        <script src="/list.js"></script>""",
    )
    for number, name in enumerate(["tui", "kea", ""], 1):
        site.json(f"/more/{number}", name)
    site.file("/tui")
    site.file("/kea")

    result = harvest(site.url())

    more = ["/more/1", "/more/2", "/more/3"]
    assert result.paths == ["/", "/fold/0", "/fold/1", "/kea", "/list.js", *more, "/of-tab", "/tui"]
    assert rendered(tmp_path) == {site.url(): ("rendered", "button", "-")}


def test_an_endless_list_is_asked_for_more_only_so_often(site, harvest, tmp_path):
    code = "let number = 0; more.onclick = () => fetch('/more/' + ++number).then(() => app.append('row '))"
    site.script("/", code, "<button id=more>Mehr laden</button>")

    assert harvest(site.url(), browser_clicks=2).paths == ["/", "/more/1", "/more/2"]
    assert "only 2 times (browser_clicks)" in rendered(tmp_path)[site.url()].said


def test_routes_that_only_a_click_leads_to_are_found_and_no_click_changes_the_site(site, harvest):
    site.script(
        "/",
        """const go = name => { history.pushState(null, "", "/" + name); show() };
        const show = () => app.innerHTML = location.pathname != "/" ? "Elsewhere" : `
          <div style="cursor: pointer" onclick="go('one')"><b>Open</b></div>
          <div style="cursor: pointer" onclick="go('two')"><b>Open</b></div>
          <button onclick="fetch('/li' + 'ke', {method: 'POST', body: 'x'}); fetch('/vo' + 'te')">+1</button>
          <button onclick="document.cookie = 'left=yes'; location.reload()">Leave</button>
          <button onclick="go('gone')">Delete it</button>
          <form action="/sent"><button>Send</button></form>
          <button onclick="location = '/' + 'three'">Onward</button>`;
        onpopstate = show; show()""",
    )
    for path in ("/one", "/two", "/three"):
        site.file(path)

    harvest(site.url())

    assert set(site.requested_paths) - {"/robots.txt", "/sent"} == {"/", "/one", "/three", "/two"}
    assert not [headers["Cookie"] for _, headers in site.requests if headers["Cookie"]]


def test_pages_that_a_script_in_a_file_fills_are_rendered_and_those_it_leaves_alone_are_sampled(
    site, harvest, tmp_path
):
    site.file("/jquery.min.js", "window.ajax = () => new XMLHttpRequest()", content_type="text/javascript")
    site.file(
        "/site.js",
        "fetch('/con' + 'sent'); if (window.latest) fetch('/api' + location.pathname)",
        content_type="text/javascript",
    )
    site.json("/consent", {"ask": False})
    news, essays = ([f"/{folder}/{number}" for number in range(6)] for folder in ("news", "essays"))
    site.page("/", body=f'{PROSE}<script src="jquery.min.js"></script>', links=news + essays)
    for path in news + essays:
        hole = "<ul id=latest></ul>" * (path in news)
        site.page(path, body=f'{PROSE}{hole}<script src="../site.js"></script>')
        site.json(f"/api{path}", ["The latest"])

    result = harvest(site.url(), browser_windows=1)

    assert sorted(path for path in result.paths if "api" in path) == [f"/api{path}" for path in news]
    lines = rendered(tmp_path)
    assert {line.reason for line in lines.values()} == {"scripts"}
    # Which essays are tried depends on which of them came before their script.
    assert sum(site.url(path) in lines for path in essays) == trials.IN_VAIN
    assert sorted(url for url in lines if "essays" not in url) == [site.url(path) for path in news]
    assert "It passed over 3 pages" in result.outcome.explanation
