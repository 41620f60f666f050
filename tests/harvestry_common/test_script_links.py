import json
import random

import pytest

from harvestry_common.links.hls import playlist_spans
from harvestry_common.links.pages import page_links
from harvestry_common.links.scripts import import_map_entries, likely_links, manifest_links, module_links


@pytest.mark.parametrize(
    "script",
    [
        'import "./a.js"',
        "import a from './a.js'",
        'x();import{a as b,c}from"./a.js";',
        'import a, * as b from "./a.js" with { type: "json" }',
        'import a, {\n  b, // why\n  c,\n} from "./a.js"',
        'export * as a from "./a.js"; export { b } from "./a.js"',
        "await import(/* lazily */ `./a.js`)",
        'new Worker(new URL("./a.js", import.meta.url))',
        '\n/* by us */ import "./a.js"',
    ],
)
def test_each_way_of_importing_a_module_is_found(script):
    assert set(module_links(script)) == {"./a.js"}


@pytest.mark.parametrize(
    "script",
    [
        'import a from "lodash"',
        'import("./lang/" + name); import(`./${name}.js`)',
        'db.import("./a.js"); reimport("./a.js")',
        '\n// import "./a.js"\n/**\n * import b from "./b.js"\n */',
    ],
)
def test_what_no_browser_would_import_is_not(script):
    assert list(module_links(script)) == []


def test_an_import_map_gives_its_modules_and_resolves_the_names_that_the_page_imports():
    entries = {
        "imports": {"a": "/a.js", "lib/": "/l/", "lib/x/": "/x/", "no": 1},
        "scopes": {"/": {"b": "/b"}},
    }
    (page,) = page_links(
        [
            f"<script type=importmap>{json.dumps(entries)}</script>"
            '<script type=module>import "lib/c.js"; import "lib/x/d.js"; import "other/e.js"</script>'
        ]
    )

    assert sorted(page.modules) == ["/a.js", "/b", "/l/c.js", "/x/d.js"]


@pytest.mark.parametrize(
    "text", ["", "[]", '{"icons": 1, "imports": [], "scopes": 2}', '{"icons":' + "[" * 10**5]
)
def test_odd_json_is_neither_a_manifest_nor_an_import_map(text):
    assert (manifest_links(text), import_map_entries(text)) == ([], [])


@pytest.mark.parametrize(
    "link",
    ["a.png", "img/a.JPG?v=2", "../b/c.html#d", "/api/items", "//cdn.test/a", "https://a.test", "/š/ž.webp"],
)
def test_a_string_that_looks_like_a_url_is_a_guess(link):
    assert list(likely_links(f"// it's here\nload('{link}')")) == [link]
    assert list(likely_links(json.dumps({"a": link}).replace("/", "\\/"))) == [link]


@pytest.mark.parametrize(
    "string",
    [
        *[
            "text/html",
            "Shop.com",
            "Node.js",
            "1.2.3",
            ".png",
            "/g",
            "dd/mm/yyyy",
            "a.Error.doc",
            "</div>",
            "//",
        ],
        *[
            "/item/{id}",
            "/item/:id",
            "/a/${b}.png",
            "/search?q=",
            "/page/%d",
            "/img/thumb_",
            "*.css",
            "a b.png",
        ],
        *["http://www.w3.org/2000/svg", "http://", "data:image/png;base64,/9j/AAAA", "mailto:a@b.pdf"],
    ],
)
def test_other_strings_are_not(string):
    assert list(likely_links(f'a = "{string}"')) == []


def test_guesses_are_made_wherever_a_page_keeps_them():
    text = """<body onload="show('a.png')"><a href="javascript:open('b.html')">x</a>
        <div data-bg="c.jpg" data-name="Shop.com" data-bgset="/dd 1x, /ee 2x" data-set='{"x": "f.png"}'>
        <option value="/gg/"><option value="7"><meta property=og:image content="https://a.test/h">
        <meta property=og:title content=report.pdf><!--[if IE]><script src=i></script><![endif]-->
        <script>document.write('<a href=j>' + '<a href="' + k + '">')</script><!-- <a href=no.html> -->"""

    (page,) = page_links([text], guess=True)

    assert " ".join(page.guesses) == "a.png b.html c.jpg /dd /ee f.png /gg/ https://a.test/h i j"
    assert next(page_links([text])).guesses == []


def test_any_path_survives_being_written_into_json():
    chance = random.Random(7)
    for _ in range(500):
        link = "/dir/" + "".join(chance.choices("ab/-_.é☃&=", k=chance.randrange(20))) + "x.png"
        document = json.dumps({"it's": ['say "', link]}, ensure_ascii=chance.random() < 0.5)

        assert list(likely_links(document.replace("/", chance.choice(["/", "\\/", "\\u002f"])))) == [link]


@pytest.mark.parametrize(
    "unit",
    ['"', '"a', '"a/', "import ", "import{", "export{", "import(/*", 'import"', "\\", "#EXT:", " ", "\n"],
)
def test_endless_repetition_is_no_trap(unit):
    text = unit * 100_000

    assert list(likely_links(text)) == []
    assert list(module_links(text)) == []
    assert len(list(playlist_spans(text))) <= 1
