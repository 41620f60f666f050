"""A curator who uses the pages over HTTP, without a browser."""

import io

import requests
from selectolax.lexbor import LexborHTMLParser
from warcio import ArchiveIterator

from tests.waiting import eventually

PASSWORD = "a password for tests"
LOOK_SECONDS = 0.35
"""Asking for a page more often would take the processor from the very work that is awaited."""


def text_of(response, selector="main"):
    nodes = LexborHTMLParser(response.text).css(selector)
    return " ".join(word for node in nodes for word in node.text(separator=" ").split())


class Curator:
    def __init__(self, url, username="admin", password=PASSWORD, *, verify=True):
        self.url = url
        self.http = requests.Session()
        self.http.verify, self.http.trust_env = verify, False
        home = self.http.post(f"{url}/login", {"username": username, "password": password}, timeout=60)
        self.token = LexborHTMLParser(home.text).css_first("[name=token]").attributes["value"]

    def get(self, path, **options):
        return self.http.get(f"{self.url}{path}", timeout=60, **options)

    def post(self, path, headers=None, **fields):
        return self.http.post(
            f"{self.url}{path}", {"token": self.token, **fields}, headers=headers, timeout=60
        )

    def press(self, path, **fields):
        response = self.post(path, **fields)
        assert response.ok, text_of(response)
        return response

    def form_on(self, path):
        """The values that a browser would send from the page's form."""
        form = LexborHTMLParser(self.get(path).text).css_first("main form")
        fields = {each.attributes["name"]: each.attributes.get("value") or "" for each in form.css("input")}
        fields |= {each.attributes["name"]: each.attributes["value"] for each in form.css("input[checked]")}
        for select in form.css("select"):
            option = select.css_first("[selected]") or select.css_first("option")
            fields[select.attributes["name"]] = option.attributes["value"]
        return fields

    def harvest_form(self, **changes):
        return (
            self.form_on("/harvests/new") | {"granted_by": "The site's owner", "politeness": "none"} | changes
        )

    def start_harvest(self, seeds, **changes):
        response = self.press("/harvests", **self.harvest_form(seeds=seeds, **changes))
        return int(response.url.rpartition("/")[2])

    def situation(self, harvest):
        """The state, then the sentence beside it. Every tab has them, and this one costs the least."""
        return text_of(self.get(f"/harvests/{harvest}/annotations"), "#situation")

    def wait_for(self, harvest, words, seconds=90):
        def look():
            situation = self.situation(harvest)
            return words in situation and situation

        return eventually(
            look,
            seconds=seconds,
            every=LOOK_SECONDS,
            showing=lambda: text_of(self.get(f"/harvests/{harvest}")),
        )

    def wait_to_see(self, path, words, part="main", seconds=90, **query):
        """The page, once that part of it has the words."""

        def look():
            page = self.get(path, params=query)
            return [page] if words in text_of(page, part) else []

        [page] = eventually(
            look,
            seconds=seconds,
            every=LOOK_SECONDS,
            showing=lambda: text_of(self.get(path, params=query), part),
        )
        return page

    def history(self, harvest):
        return text_of(self.get(f"/harvests/{harvest}/history"), "#history")

    def files(self, harvest, result=None):
        page = LexborHTMLParser(self.get(f"/harvests/{harvest}/files", params={"result": result}).text)
        return {link.text(): self.get(link.attributes["href"]).content for link in page.css("#files td a")}

    def captures(self, harvest, result=None):
        """The URL and body of every 200 response in the WARC files, in order of URL, repeats included."""
        return sorted(
            (record.rec_headers["WARC-Target-URI"], record.content_stream().read())
            for name, content in self.files(harvest, result).items()
            if name.startswith("warcs/")
            for record in ArchiveIterator(io.BytesIO(content), check_digests="raise")
            if record.rec_type == "response" and record.http_headers.get_statuscode() == "200"
        )
