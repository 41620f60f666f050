"""The crawler asks for all that Chromium and wget ask for on the same site."""

import subprocess

from tests.conftest import program
from tests.harvest_agent.builtin.crawling import harvest

PAGE = """<!doctype html><meta charset=windows-1250><base href="/b/"><link rel=stylesheet href="s.css?č">
<link rel=preload as=image href=early.png><link rel=modulepreload href=early.js>
<link rel=prefetch href=/n.js>
<style>@import "imported.css"; .a { background: image-set("set.png?č" 1x) }</style>
<script type=importmap>{"imports": {"named": "./named.js", "lib/": "/lib/"}}</script>
<script type=module>import "named"; import "lib/one.js"; import("./late.js")</script>
<script src=" plain\n.js "></script>
<script>new Image().src = "/made/by/script.png"; fetch("/api/list")</script>
<body background=body.png><p class=a>a<p class=b>b<p style="background: url(styled.png)">c
<IMG SRC=%7E/./up/../dots.png#f>
<img srcset="w=8,q=9/a.png 1x, b.png 2x"><picture><source srcset=source.png><img src=fallback.png></picture>
<image src=image.png><input type=image src=input.png><table><tr><td background=cell.png>d</table>
<video poster=poster.png src=film.mp4><track default src=words.vtt></video><audio src=sound.mp3></audio>
<object data=drawing.svg></object><embed src=embedded.svg><iframe src=frame.html></iframe>
<iframe srcdoc="<img src=&quot;inline.png?a&amp;amp;b&quot;>"></iframe>
<svg><image href=in-svg.png width=9 height=9 /><use xlink:href="sprite.svg#a"/></svg>
<div><template shadowrootmode=open><img src=shadow.png></template></div>
<noscript><img src=noscript.png></noscript><map><area href=area.html></map><img lowsrc=low.png>
<applet code=A.class></applet><bgsound src=tune.mid><layer src=layer.html></layer><link rel=next href=2.html>
<noframes><a href=noframes.html>e</a></noframes><textarea><a href=typed>f</a></textarea>
<script>document.write('<a href="written">g</a>')</script><template><img src=template.png></template>
"""
MISREAD_BY_WGET = r"""<p style="background: url(&quot;st\79 led.png?č&quot;)">h
<img src="č ř.png?č&copy=1&amp;€&#9731;"><img src="..\back\slash.png">"""


def serve(site, page):
    link = {"Link": "</header.css>; rel=preload; as=style"}
    site.file("/", page.encode("windows-1250"), content_type="text/html", headers=link)
    site.file("/b/s.css?%E8", "@import url(deep/t.css);", content_type="text/css")
    site.file("/b/deep/t.css", "@font-face { font-family: f; src: url(../f.woff2) } .b { font-family: f }")
    site.file("/b/named.js", 'export * from "./deep/inner.js"')
    site.file("/b/deep/inner.js", 'import "../../root.js"')
    for path in ("/root.js", "/lib/one.js", "/b/late.js"):
        site.file(path, "")
    site.file("/b/drawing.svg", '<svg xmlns="http://www.w3.org/2000/svg"><image href="drawn.png"/></svg>')
    site.page("/b/frame.html", images=["framed.png"])


def missed_by_the_crawler(site, folder):
    theirs = set(site.requested_paths)
    site.requests.clear()
    harvest(folder, site.url(), guess_links=True)
    return theirs - set(site.requested_paths)


def test_all_that_chromium_asks_for_is_asked_for(site, browser, tmp_path):
    serve(site, PAGE + MISREAD_BY_WGET)
    with browser.new_context() as context:
        page = context.new_page()
        with page.expect_request("**/late.js"):
            page.goto(site.url())
        page.evaluate("document.fonts.ready.then(() => null)")

    assert len(set(site.requested_paths)) > 35
    assert missed_by_the_crawler(site, tmp_path) == set()


def test_all_that_wget_asks_for_is_asked_for(site, tmp_path):
    serve(site, PAGE)
    options = ["-q", "--no-config", "--no-proxy", "--mirror", "--page-requisites", "--tries=1"]
    subprocess.run([program("wget", "wget"), *options, "-P", tmp_path / "wget", site.url()], timeout=60)

    assert len(set(site.requested_paths)) > 25
    assert missed_by_the_crawler(site, tmp_path / "ours") == set()
