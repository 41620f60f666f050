"""Whether a page is a "not found" with a status of success, or a wall in front of the real page.

A page about such things says the same words. So they must be a whole title or heading, or a vendor's own
mark, on a page that says little else.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from wsdl.inspecting import Suspicion

LONGEST_TITLE = 300
MOST_TEXT = 1500
"""Characters outside links, menus and scripts."""

_LOOKED_AT = 512 * 1024
_FLAGS = re.IGNORECASE | re.DOTALL
_TITLE = re.compile(r"<title(?:\s[^<>]*+)?>([^<]{0,5000}+)|<(?:body|svg)\b", _FLAGS)
_HEADING = re.compile(r"<h1(?:\s[^<>]*+)?>((?:[^<]|<(?!/?h1)){0,400}+)", _FLAGS)
_UNREAD = re.compile(
    r"<(script|style|title|a|nav|footer|select|svg|template)\b.*?(?:</\1\s*+>|\Z)|<!--.*?(?:-->|\Z)", _FLAGS
)
_TAG = re.compile(r"<[^<>]*+>")
_PARTS = re.compile(r"\s[-\u2013\u2014/]\s|[|:·•»«!.,()]")
# These everyday words also begin titles, so they count only before a site's name, or alone.
_EVERYDAY = ("404", "just a moment", "attention required", "forbidden", "not found", "access denied")
_BEFORE_A_NAME = re.compile(r"\s[-\u2013\u2014]\s|[|·•]")
_NOT_FOUND = re.compile(
    r"(?:(?:http )?(?:error|erreur|fehler|errore|erro) )?404(?: error| page)?|404\W+not found"
    r"|(?:(?:error )?404 )?(?:the |this |that )?(?:requested )?(?:(?:page|file|article|content|document) )?"
    r"(?:you (?:requested|are looking for|were looking for) )?(?:was |is )?"
    r"(?:not found|(?:could not|couldn't|cannot|can't) be found)"
    r"|(?:the |this |that )?page (?:does not|doesn't|no longer) exists?|no such page"
    r"|we (?:could not|couldn't|cannot|can't) find (?:that|the|this) page"
    r"|seite (?:wurde )?nicht gefunden|page (?:introuvable|non trouvée)|página (?:no|não) encontrada"
    r"|pagina (?:non trovata|niet gevonden)|siden (?:blev ikke fundet|findes ikke|finnes ikke)"
    r"|sidan (?:kunde inte hittas|hittades inte)|sivua ei löy(?:dy|tynyt)|nie znaleziono strony"
    r"|страница не найдена|ページが見つかりません(?:でした)?|页面不存在|页面未找到"
)
_NAMES_AN_ERROR = re.compile(r"(?<!\d)404(?!\d)|not.?found", re.IGNORECASE)
_CHALLENGE = re.compile(
    r"just a moment|attention required|checking your browser(?: before accessing.*)?|are you a (?:ro)?bot"
    r"|are you (?:a )?human|(?:please )?verify (?:that )?you(?: are|'re) (?:a )?human|human verification"
    r"|(?:ro)?bot (?:check|verification)|making sure you're not a bot|pardon our interruption"
    r"|you have been blocked|request (?:rejected|blocked)|access to this page has been denied"
    r"|too many requests|rate limit exceeded|ddos-guard|sucuri website firewall|vercel security checkpoint"
)
_REFUSAL = re.compile(r"(?:403 )?(?:access denied|forbidden)")
_LOGIN = re.compile(r"(?:please )?(?:log|sign) ?(?:in|on)(?: to .*)?")
_PASSWORD = re.compile(r"""<input[^<>]*?type=["']?password""", re.IGNORECASE)
_MARKS = {
    "window._cf_chl_opt": "Cloudflare",
    "Incapsula incident ID": "Imperva",
    "captcha-delivery.com/": "DataDome",
    'id="px-captcha"': "HUMAN (PerimeterX)",
    "errors&#46;edgesuite&#46;net": "Akamai",
    'id="anubis_challenge"': "Anubis",
}
_HEADERS = {"cf-mitigated": "Cloudflare", "x-amzn-waf-action": "Amazon's firewall"}
_REFUSING = (401, 403, 451)


def _plain(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub(" ", markup)).replace("\0", "").split())


def _parts_of(line: str) -> list[str]:
    parts = (part.strip(" ?…") for part in _PARTS.split(line))
    return [
        _BEFORE_A_NAME.split(line)[0].strip(" .!…"),
        *(part for part in parts if part not in _EVERYDAY),
    ]


@dataclass
class Face:
    """What a page shows, and how the crawl came to it."""

    url: str
    status: int
    header: Callable[[str], str]
    markup: str
    is_seed: bool = False
    redirected_to: bool = False

    @cached_property
    def title(self) -> str:
        found = _TITLE.search(self.markup, 0, _LOOKED_AT)
        return _plain(found[1] or "")[:LONGEST_TITLE] if found else ""

    @cached_property
    def _headlines(self) -> list[tuple[str, str, list[str]]]:
        found = _HEADING.search(self.markup, 0, _LOOKED_AT)
        lines = (("title", self.title), ("heading", _plain(found[1]) if found else ""))
        return [(place, line, _parts_of(line.lower().replace("\u2019", "'"))) for place, line in lines]

    @cached_property
    def says_little(self) -> bool:
        return len(_plain(_UNREAD.sub(" ", self.markup[:_LOOKED_AT]))) <= MOST_TEXT

    def announces(self, phrases: re.Pattern[str]) -> str:
        for place, line, parts in self._headlines:
            if any(phrases.fullmatch(part) for part in parts) and self.says_little:
                return f"Its {place} is “{line}”"
        return ""


def suspicion_of(face: Face) -> tuple[Suspicion, str]:
    """With the evidence, in a sentence."""
    if evidence := _wall(face):
        return Suspicion.BLOCKED, evidence
    # A page at /404.html is what it claims to be, unless it stands in for another.
    claimed = _NAMES_AN_ERROR.search(face.url.split("/", 3)[-1]) and not face.redirected_to
    if face.status < 300 and not claimed and (said := face.announces(_NOT_FOUND)):
        return Suspicion.SOFT_404, f"{said}, yet its status is {face.status}."
    return Suspicion.NONE, ""


def _wall(face: Face) -> str:
    for name, vendor in _HEADERS.items():
        if face.header(name):
            return f"Its header {name} marks a challenge from {vendor}."
    for mark, vendor in _MARKS.items():
        # DataDome's address is also in the pages that it lets through.
        if (face.status >= 400 or vendor != "DataDome") and mark in face.markup and face.says_little:
            return f"It holds a challenge or a refusal from {vendor}, and little else."
    if said := face.announces(_CHALLENGE):
        return f"{said}, and it says little else."
    if face.status == 429:
        return "Its status is 429: the site found the requests too many."
    # Most sites have corners that they refuse to everyone, and say so with their status.
    if face.is_seed and face.status in _REFUSING:
        return f"It is a seed, and was refused with the status {face.status}."
    if face.status < 300 and (said := face.announces(_REFUSAL)):
        return f"{said}, yet its status is {face.status}."
    led_to_login = face.is_seed and face.redirected_to and face.announces(_LOGIN)
    if led_to_login and _PASSWORD.search(face.markup, 0, _LOOKED_AT):
        return f"{led_to_login}: a seed redirects to this login form."
    return ""
