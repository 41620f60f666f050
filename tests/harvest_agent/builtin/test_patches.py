"""A patch fetches what it is given, with redirects and requisites, under the rules of a crawl."""

from harvest_agent.harvester import Directions, Wish
from harvestry_common.patches import NamedUrl, PatchPlan
from harvestry_common.restrictions import Ban, Restrictions
from harvestry_common.url_patterns import Pattern
from tests.harvest_agent.builtin.crawling import Remote, harvest, in_background


def plan(site, pages=(), requisites=()):
    urls = [NamedUrl(url=each) for each in pages]
    urls += [NamedUrl(url=each, page=site.url("/news/"), is_requisite=True) for each in requisites]
    return PatchPlan(urls=urls, permitted=[str(Pattern.for_host_of(site.url()))])


def test_it_takes_redirects_and_requisites_but_no_seed_link_feed_or_sitemap(site, tmp_path):
    site.redirect("/old", "/")
    head = '<link rel="stylesheet" href="/a.css"><link rel="alternate" type="application/rss+xml" href="/f">'
    site.page("/", body=head, links=["/linked"])
    site.file("/a.css", "p { background: url(b.png) }")
    site.file("/b.png")
    site.page("/frame", images=["/c.png"], links=["/other"])
    site.file("/c.png")
    patch = plan(site, [site.url("/old")], [site.url("/frame")])
    seeds = site.url("/elsewhere/"), site.url("/news/")

    done = harvest(
        tmp_path, *seeds, patch=patch, sitemaps=True, guess_links=False, mode="feed", hops_outside=2
    )

    assert done.paths == ["/", "/a.css", "/b.png", "/c.png", "/frame", "/old"]
    assert sorted(site.requested_paths) == sorted([*done.paths, "/robots.txt"])
    assert not done.left_out
    line = done.logged(site.url("/frame"))
    assert (line[4], line[5], line[10]) == ("E", site.url("/news/"), site.url("/news/"))


def test_a_page_needs_a_permission_even_after_a_redirect_and_a_requisite_does_not(site, other_site, tmp_path):
    site.redirect("/away", other_site.url("/moved"))
    other_site.file("/font.woff")
    patch = plan(site, [site.url("/away"), other_site.url("/page")], [other_site.url("/font.woff")])

    done = harvest(tmp_path, site.url(), patch=patch)

    assert done.left_out == {other_site.url("/page"): "permission", other_site.url("/moved"): "permission"}
    assert other_site.requested_paths == ["/robots.txt", "/font.woff"]


def test_named_urls_are_no_seeds_so_every_rule_binds_them(site, other_site, tmp_path):
    site.file("/robots.txt", "User-agent: *\nDisallow: /robots-say-no")
    rules = {
        site.url("/robots-say-no"): "robots",
        site.url("/private/a"): "permission",
        site.url("/film.mp4"): "exclude",
        site.url("/banned/a"): "do_not_harvest",
        other_site.url("/a.png"): "offsite",
    }
    host = f"127.0.0.1:{site.port}"
    for name, patch in {"pages": plan(site, rules), "requisites": plan(site, (), rules)}.items():
        control = Remote()
        control.directed = Directions(
            restrictions=Restrictions(bans=[Ban(pattern=f"{host}/banned", reason="They asked")])
        )
        settings = {"exclusions": (f"{host}/private",), "exclude": [r".*\.mp4"], "offsite": False}

        assert (
            harvest(tmp_path / name, site.url(), patch=patch, control=control, **settings).left_out == rules
        )
    assert set(site.requested_paths) == {"/robots.txt"}
    assert not other_site.requests


def test_the_address_guard_binds_it(site, tmp_path):
    done = harvest(tmp_path, site.url(), patch=plan(site, (), [site.url("/a.png")]), allow_networks=())

    assert done.left_out == {site.url("/a.png"): "address"}
    assert not site.requests


def test_it_resumes_without_fetching_twice_and_the_document_limit_spares_named_urls(site, tmp_path):
    paths = [f"/{number}.png" for number in range(5)]
    for path in paths:
        site.file(path)
    gate, control = site.gate(paths[3]), Remote()
    patch = plan(site, (), [*map(site.url, paths), site.url("/no.mp4")])
    settings = {"patch": patch, "host_connections": 1, "max_documents": 2, "exclude": [".*mp4"]}
    first = in_background(tmp_path, site.url(), control=control, **settings)
    assert gate.reached.wait(30)
    control.wanted = Wish.SUSPEND
    first.result(30)
    gate.open()

    done = harvest(tmp_path, site.url(), **settings)

    assert done.paths == paths
    assert done.left_out == {site.url("/no.mp4"): "exclude"}
    assert site.requested_paths.count(paths[0]) == 1
