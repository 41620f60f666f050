"""Telling whether cookies still open a site, by comparing what it shows with them and without them.

As with a form, nothing of these dialogues is recorded.
"""

import hashlib
import re
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace

from harvest_agent.builtin import certificates, failures
from harvest_agent.builtin.failures import Failure
from harvest_agent.builtin.frontier import PREREQUISITE, Candidate
from harvest_agent.builtin.logging_in import CHECK, MAX_REDIRECTS, LoginFailed, Request, answer_to, bare
from harvest_agent.builtin.login_form import MAX_BYTES, login_form_in, words_in
from harvest_agent.builtin.response import HTML_TYPES, Response
from harvest_agent.builtin.transfer import Extras
from harvestry_common.domains import domain_of
from harvestry_common.site_logins import Login
from harvestry_common.urls import host_of, resolve

AS_MEMBER = Extras(auxiliary=True)
AS_VISITOR = Extras(auxiliary=True, without_jar=True)
FRESH_COOKIES = "Log in again in a browser, and give the login its new cookies."

_GIVE_A_WITNESS = (
    "If the cookies are good, give the login a page that only members see, or words shown once logged in."
)
_LOOKS_LIKE_A_DOOR = re.compile(
    r"[/.](?:wp-|users?[-_]?)?(?:(?:log|sign)[-_]?(?:in|on)|sso|authorize|authenticate|anmelden|connexion)"
    r"(?:[/.]|$)",
    re.IGNORECASE,
)
_SCRIPT = re.compile(rb"""<script\b[^<>]{0,300}?\bsrc=["']?([^"'\s<>?]{1,300})""", re.IGNORECASE)


@dataclass(frozen=True)
class View:
    """Where asking for a page led, and what was there."""

    route: tuple[str, ...]
    status: int
    has_form: bool
    has_proof: bool
    look: tuple[int, bytes]
    distrusted: bool


@dataclass(frozen=True, kw_only=True)
class Signs:
    """How the site turns away someone who is not logged in."""

    login: Login
    witness: str
    """The page that is asked for, to see whether the session lasts."""
    doors: frozenset[str]
    looks: frozenset[tuple[int, bytes]] = frozenset()
    """Of pages that are shown in place of the one asked for."""
    forbids: bool = False
    shows_form: bool = True
    sure: bool = False
    """The witness turns visitors away, so it does show whether the session lasts."""

    def turn_away(self, response: Response) -> bool:
        url = response.exchange.url
        if response.status == 401 or (response.status == 403 and self.forbids):
            return True
        if self._is_door(bare(url)):
            return False
        if response.location:
            return self._is_door(bare(resolve(url, response.location) or ""))
        # Reading a page's words takes time, so only those of about the right size are read.
        alike = any(size / 2 <= response.size <= size * 2 for size, _ in self.looks)
        if alike and response.ok and self._is_known(_look_of(response)):
            return True
        return self.shows_form and self.login.covers(url) and login_form_in(response) is not None

    def raise_doubt(self, response: Response) -> bool:
        """Weaker signs, such as the teaser that a paywall shows. They may be usual for the site."""
        if not (self.sure and self.login.covers(response.exchange.url)):
            return False
        is_page = response.ok and response.media_type in HTML_TYPES
        return response.status == 403 or (is_page and not _has_proof(self.login, response))

    def refusal_in(self, view: View) -> str:
        page = self.witness[:150]
        if any(map(self._is_door, view.route[1:])):
            return f"{page} leads to the login page"
        if not 200 <= view.status < 300:
            return f"{failures.http_status(view.status).cause} for {page}"
        if not view.has_proof:
            return f"{page} does not show “{self.login.proof}”"
        if self.shows_form and view.has_form:
            return f"{page} asks for a password"
        return f"{page} shows what any visitor sees" if self._is_known(view.look) else ""

    def _is_door(self, address: str) -> bool:
        return address in self.doors or bool(_LOOKS_LIKE_A_DOOR.search(address))

    def _is_known(self, look: tuple[int, bytes]) -> bool:
        return any(digest == look[1] for _, digest in self.looks)


Dialogue = Generator[Request, Response | Failure, Signs]


def _look_of(response: Response) -> tuple[int, bytes]:
    """A page's words and scripts. They stay the same when only a token in it changes."""
    content = response.content(MAX_BYTES)
    if response.media_type in HTML_TYPES:
        content = b" ".join([words_in(response).encode(), *_SCRIPT.findall(content)])
    return response.size, hashlib.sha256(content).digest()


def _has_proof(login: Login, response: Response) -> bool:
    return not login.proof or login.proof.casefold() in words_in(response)


def _view(login: Login, url: str, extras: Extras) -> Generator[Request, Response | Failure, View]:
    """Redirects are followed within the site's domain. Whoever is sent elsewhere has not got in."""
    route = [url]
    while True:
        response = answer_to((yield Candidate(route[-1], PREREQUISITE), extras))
        if onward := response.location and resolve(route[-1], response.location):
            route.append(onward)
        if not onward or len(route) > MAX_REDIRECTS or domain_of(host_of(onward)) != domain_of(host_of(url)):
            return View(
                tuple(map(bare, route)),
                response.status,
                login_form_in(response) is not None,
                _has_proof(login, response),
                _look_of(response),
                certificates.FIELD in response.exchange.fields,
            )


def _signs(login: Login, witness: str, outside: View, inside: View, door: View | None = None) -> Signs:
    others = [outside, door] if door else [outside]
    signs = Signs(
        login=login,
        witness=witness,
        doors=frozenset({*outside.route[1:], *(door.route if door else ())} - set(inside.route)),
        looks=frozenset(
            each.look for each in others if each.status == 200 and each.look[1] != inside.look[1]
        ),
        forbids=outside.status == 403 != inside.status,
        # Where other evidence says that the login worked, a form on the page means nothing.
        shows_form=not (inside.has_form and (door or login.proof)),
    )
    # That the visitor's page differs is no proof: it may differ every time.
    certain = replace(signs, looks=signs.looks & {door.look} if door else frozenset())
    return replace(signs, sure=bool(certain.refusal_in(outside)) and not signs.refusal_in(inside))


def still_open(signs: Signs) -> Generator[Request, Response | Failure, str]:
    """Returns why the session is taken to have ended, if it is."""
    if not signs.sure:
        return "the site turned a request away"
    return signs.refusal_in((yield from _view(signs.login, signs.witness, AS_MEMBER)))


def by_cookies(login: Login, known: Signs | None, present: Callable[[], None]) -> Dialogue:
    if known:
        if refusal := (yield from still_open(known)):
            raise LoginFailed(f"{refusal}. {FRESH_COOKIES}{'' if known.sure else f' {_GIVE_A_WITNESS}'}")
        return known
    if all(each.has_expired for each in login.cookies):
        raise LoginFailed(f"its cookies have expired. {FRESH_COOKIES}")
    witness = login.page or login.site
    outside = yield from _view(login, witness, AS_VISITOR)
    if outside.distrusted and not login.any_certificate:
        raise LoginFailed(str(failures.UNTRUSTED).replace("password was", "cookies were"))
    present()
    inside = yield from _view(login, witness, AS_MEMBER)
    signs = _signs(login, witness, outside, inside)
    if inside.status in (404, 410) and not login.page:
        return signs
    if refusal := signs.refusal_in(inside):
        raise LoginFailed(f"{refusal}. {FRESH_COOKIES}")
    if login.page and not login.proof and (inside.route, inside.look[1]) == (outside.route, outside.look[1]):
        raise LoginFailed(
            f"{witness[:150]} looks the same with the cookies as without. {FRESH_COOKIES} If scripts "
            "draw that page, give an address that they ask for, which only members may have."
        )
    return signs


def after_steps(login: Login, landing: str) -> Dialogue:
    """The browser's cookies are in the jar, and its last page was `landing`."""
    witness = landing if login.covers(landing) and bare(landing) != bare(login.page) else login.site
    outside = yield from _view(login, witness, AS_VISITOR)
    inside = yield from _view(login, witness, AS_MEMBER)
    door = yield from _view(login, login.page, AS_VISITOR)
    if inside.status == 401 or bare(login.page) in inside.route[1:]:
        raise LoginFailed(
            "every step worked, but the site does not accept the cookies that it gave. It may keep its "
            "session elsewhere than in cookies. Ask its owner to let the harvest in by its address."
        )
    return _signs(login, witness, outside, inside, door)


def basic_again(opened: Sequence[str]) -> Generator[Request, Response | Failure, None]:
    """One 401 may be for another account's folder. For a page that has opened before, it cannot be."""
    for url in opened:
        if answer_to((yield Candidate(url, PREREQUISITE), AS_MEMBER)).status == 401:
            break
    else:
        if opened:
            return
    raise LoginFailed(f"the site refuses the password (HTTP 401). {CHECK}")
