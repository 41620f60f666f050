"""A login to a harvested site, and the encryption under which it is stored and sent."""

import base64
import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from harvestry_common.errors import Invalid
from harvestry_common.keys import Accepted, decrypt, encrypt
from harvestry_common.login_cookies import Cookie, Stored, read_cookies, read_storage
from harvestry_common.login_steps import Step, Verb, parse_steps
from harvestry_common.urls import origin_of, parse_seed

MAX_LENGTH = 500


class LoginKind(StrEnum):
    BASIC = "basic"
    FORM = "form"
    STEPS = "steps"
    COOKIES = "cookies"


@dataclass(frozen=True, kw_only=True)
class Login:
    site: str
    """The login is used for what is in or under this folder."""
    page: str = ""
    """The page with the login form. Without one, the login is HTTP Basic. With cookies, a members' page."""
    username: str = field(repr=False)
    password: str = field(repr=False)
    proof: str = ""
    """Words that the site shows once the form is accepted."""
    any_certificate: bool = False
    trouble: str = ""
    """Why it cannot be used, if it cannot."""
    steps: tuple[Step, ...] = field(default=(), repr=False)
    """What a browser does from `page` on."""
    cookies: tuple[Cookie, ...] = field(default=(), repr=False)
    """In place of a user name and password."""
    storage: tuple[Stored, ...] = field(default=(), repr=False)
    """What came with the cookies for `localStorage`."""

    @property
    def kind(self) -> LoginKind:
        if self.cookies or self.steps:
            return LoginKind.COOKIES if self.cookies else LoginKind.STEPS
        return LoginKind.FORM if self.page else LoginKind.BASIC

    @property
    def authorization(self) -> str:
        return f"Basic {base64.b64encode(f'{self.username}:{self.password}'.encode()).decode()}"

    def covers(self, url: str) -> bool:
        return any(url.startswith(site) or f"{url}/" == site for site in _with_https(self.site))

    def may_post_to(self, url: str) -> bool:
        """To the site or a server that the login names, and never over http if the page is on https."""
        if self.page.startswith("https:") and not url.startswith("https:"):
            return False
        named = [each.subject for each in self.steps if each.verb in (Verb.GO, Verb.TRUST)]
        return any(origin_of(url) in _with_https(origin_of(each)) for each in (self.page, self.site, *named))


def _with_https(url: str) -> tuple[str, str]:
    return url, f"https:{url.partition(':')[2]}"


def make_login(
    *,
    site: str,
    page: str = "",
    username: str = "",
    password: str = "",
    proof: str = "",
    any_certificate: bool = False,
    steps: str | None = None,
    cookies: bytes | None = None,
) -> Login:
    """From what someone typed or exported. A refusal names the field, and never repeats a credential."""
    site = _address(site, "site").partition("?")[0]
    page = page.strip() and _address(page, "page")
    username, proof = username.strip(), " ".join(proof.split())
    for name, value in {"username": username, "password": password, "proof": proof}.items():
        if len(value) > MAX_LENGTH or not value.replace("\N{NO-BREAK SPACE}", " ").isprintable():
            raise Invalid(f"The {name} must be one line of at most {MAX_LENGTH} characters.", field=name)
    # "/members" is meant as a folder, and "/members/index.html" as a page in it.
    folder, _, last = site.rpartition("/")
    login = Login(
        site=f"{site}/" if last and "." not in last else f"{folder}/",
        page=page,
        username=username,
        password=password,
        proof=proof,
        any_certificate=any_certificate,
        steps=() if steps is None else parse_steps(steps),
        cookies=() if cookies is None else read_cookies(cookies, site),
        storage=() if cookies is None else read_storage(cookies, site),
    )
    _check_whole(login)
    return login


def _check_whole(login: Login) -> None:
    verbs = {each.verb for each in login.steps}
    if login.cookies:
        if login.page and not login.cookies[0].is_of(login.page):
            raise Invalid("Give a page of the site that the cookies are for.", field="page")
    elif not login.password and (not login.steps or Verb.PASSWORD in verbs):
        raise Invalid("Give the password.", field="password")
    elif login.steps:
        if not login.page:
            raise Invalid("Give the login page: the steps begin there.", field="page")
        if Verb.USERNAME in verbs and not login.username:
            raise Invalid("Give the user name, which one of the steps types.", field="username")
        if login.proof:
            raise Invalid("Steps need no other words than those that their last waits for.", field="proof")
    elif not login.page and (not login.username or ":" in login.username):
        raise Invalid("A Basic login needs a user name, without a colon.", field="username")
    elif login.proof and not login.page:
        raise Invalid("Only a form is checked by its words. Give the login page too.", field="proof")


def _address(text: str, name: str) -> str:
    try:
        return parse_seed(text)
    except Invalid as error:
        raise Invalid(str(error).replace("seed", "address"), field=name) from None


@dataclass(frozen=True)
class SealedLogin:
    site: str
    sealed: str
    """The whole login as JSON, in a Fernet token."""


def seal(secret: str, login: Login) -> SealedLogin:
    # Without the parts that it lacks, so that an agent of an older release can read the kinds that it knows.
    parts = {name: value for name, value in asdict(login).items() if value != ()}
    return SealedLogin(login.site, encrypt(secret, json.dumps(parts)))


def unseal(secret: Accepted, login: SealedLogin, *, otherwise: str) -> Login:
    """If the secret is wrong or it was altered, it comes back empty, with `otherwise` as its trouble."""
    if (text := decrypt(secret, login.sealed)) is None:
        return Login(site=login.site, username="", password="", trouble=otherwise)
    return _from_parts(json.loads(text))


def _from_parts(parts: dict[str, Any]) -> Login:
    parts["steps"] = tuple(Step(**each | {"verb": Verb(each["verb"])}) for each in parts.get("steps", ()))
    parts["cookies"] = tuple(Cookie(**each) for each in parts.get("cookies", ()))
    parts["storage"] = tuple(map(tuple, parts.get("storage", ())))
    return Login(**parts)
