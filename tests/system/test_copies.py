"""Preservation copies through the three services, with a browser."""

from io import BytesIO

from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from tests.curator import text_of
from tests.pdfs import pdf_saying
from tests.sites import Site


def test_pages_are_pictured_from_the_archive_and_a_bad_pdf_costs_only_itself(services, agents_browse):
    services.start("core", "store", "one")
    curator = services.curator()
    with Site() as site:
        site.page("/", body='<body style="background: red"><h1>Parish news</h1>', links=["/a.pdf", "/b.pdf"])
        site.file("/a.pdf", pdf_saying("The minutes"), content_type="application/pdf")
        site.file("/b.pdf", b"%PDF-1.7 cut off", content_type="application/pdf")
        harvest = curator.start_harvest(site.url(), render="no")
        curator.wait_for(harvest, "Harvested")

    curator.press(f"/harvests/{harvest}/copies", result=1)

    curator.wait_to_see(
        f"/harvests/{harvest}/copies", "Made 2 texts and 1 image. 1 could not be made.", seconds=180
    )
    links = LexborHTMLParser(curator.get(f"/harvests/{harvest}/explore/url").text).css("#copies a")
    text, image = (curator.get(each.attributes["href"]) for each in links)
    assert "Parish news" in text.text and image.headers["Content-Type"] == "image/jpeg"
    red, green, _ = Image.open(BytesIO(image.content)).getpixel((900, 600))
    assert red > 240 and green < 15
    bad = curator.get(f"/harvests/{harvest}/explore/url", params={"url": site.url("/b.pdf")})
    assert "It cannot be read" in text_of(bad, "#copies")
