"""A login to a harvested site, and the encryption under which it is stored and sent."""

import base64
import hmac
import json
from dataclasses import asdict, dataclass, field

from harvestry_common.errors import Invalid
from harvestry_common.urls import origin_of, parse_seed

MAX_LENGTH = 500


@dataclass(frozen=True, kw_only=True)
class Login:
    site: str
    """The login is used for what is in or under this folder."""
    page: str = ""
    """The page with the login form. Without one, the login is HTTP Basic."""
    username: str = field(repr=False)
    password: str = field(repr=False)
    proof: str = ""
    """Words that the site shows once the form is accepted."""
    any_certificate: bool = False
    trouble: str = ""
    """Why it cannot be used, if it cannot."""

    def covers(self, url: str) -> bool:
        return any(url.startswith(site) or f"{url}/" == site for site in _with_https(self.site))

    def may_post_to(self, url: str) -> bool:
        """To the site or the login page's server, and never over http if the page is on https."""
        if self.page.startswith("https:") and not url.startswith("https:"):
            return False
        return origin_of(url) in (*_with_https(origin_of(self.page)), *_with_https(origin_of(self.site)))


def _with_https(url: str) -> tuple[str, str]:
    return url, f"https:{url.partition(':')[2]}"


def make_login(
    *,
    site: str,
    page: str = "",
    username: str,
    password: str,
    proof: str = "",
    any_certificate: bool = False,
) -> Login:
    """From what someone typed. A refusal names the field, and never repeats a credential."""
    site = _address(site, "site").partition("?")[0]
    page = page.strip() and _address(page, "page")
    username, proof = username.strip(), " ".join(proof.split())
    for name, value in {"username": username, "password": password, "proof": proof}.items():
        if len(value) > MAX_LENGTH or not value.replace("\N{NO-BREAK SPACE}", " ").isprintable():
            raise Invalid(f"The {name} must be one line of at most {MAX_LENGTH} characters.", field=name)
    if not password:
        raise Invalid("Give the password.", field="password")
    if not page and (not username or ":" in username):
        raise Invalid("A Basic login needs a user name, without a colon.", field="username")
    if proof and not page:
        raise Invalid("Only a form is checked by its words. Give the login page too.", field="proof")
    # "/members" is meant as a folder, and "/members/index.html" as a page in it.
    folder, _, last = site.rpartition("/")
    return Login(
        site=f"{site}/" if last and "." not in last else f"{folder}/",
        page=page,
        username=username,
        password=password,
        proof=proof,
        any_certificate=any_certificate,
    )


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
    from cryptography.fernet import Fernet

    return SealedLogin(login.site, Fernet(_key(secret)).encrypt(json.dumps(asdict(login)).encode()).decode())


def unseal(secret: str, login: SealedLogin, *, otherwise: str) -> Login:
    """If the secret is wrong or it was altered, it comes back empty, with `otherwise` as its trouble."""
    from cryptography.fernet import Fernet, InvalidToken

    try:
        return Login(**json.loads(Fernet(_key(secret)).decrypt(login.sealed.encode())))
    except InvalidToken:
        return Login(site=login.site, username="", password="", trouble=otherwise)


def _key(secret: str) -> bytes:
    # The secrets are long and random, so they need no stretching.
    return base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"site logins", "sha256"))
