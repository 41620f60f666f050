"""Finding the login form in a page, and filling it in as a person would."""

import re
import secrets
from dataclasses import dataclass
from urllib.parse import urlencode

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from harvest_agent.builtin.response import Response
from harvestry_common.site_logins import Login
from harvestry_common.urls import resolve

MAX_BYTES = 2 * 1024 * 1024

_ASKS_FOR_PASSWORD = re.compile(rb"""type\s*=\s*["']?password""", re.IGNORECASE)
_NAMES_A_USER = re.compile(r"user|login|mail|account|^(?:log|name|uid)$", re.IGNORECASE)
_NEVER_SENT = ("button", "reset", "file", "image")


@dataclass(frozen=True)
class LoginForm:
    action: str
    posts: bool
    multipart: bool
    encoding: str
    fields: tuple[tuple[str, str], ...]
    username_field: str
    password_field: str

    def resembles(self, other: "LoginForm") -> bool:
        mine, theirs = (
            (form.username_field, form.password_field, re.split("[?;]", form.action)[0])
            for form in (self, other)
        )
        return mine == theirs

    def filled_in(self, login: Login) -> tuple[str, bytes]:
        """The content type and the body to post."""
        typed = {self.username_field: login.username, self.password_field: login.password}
        pairs = [
            tuple(each.encode(self.encoding, "xmlcharrefreplace") for each in (name, typed.get(name, value)))
            for name, value in self.fields
        ]
        if not self.multipart:
            return "application/x-www-form-urlencoded", urlencode([(k, v) for k, v in pairs]).encode()
        boundary = secrets.token_hex(16).encode()
        parts = [
            b'--%b\r\nContent-Disposition: form-data; name="%b"\r\n\r\n%b\r\n'
            % (boundary, name.replace(b'"', b"%22"), value)
            for name, value in pairs
        ]
        return f"multipart/form-data; boundary={boundary.decode()}", b"".join(
            parts
        ) + b"--%b--\r\n" % boundary


def login_form_in(response: Response) -> LoginForm | None:
    """The first form with one password field. One with more is for registering, or changing the password."""
    if not response.may_be_html:
        return None
    if not _ASKS_FOR_PASSWORD.search(content := response.content(MAX_BYTES)):
        return None
    encoding, text = html_to_unicode(response.fields.get("content-type"), content)
    page, url = LexborHTMLParser(text), response.exchange.url
    base = page.css_first("base[href]")
    base_url = (base and resolve(url, _attribute(base, "href"))) or url
    for form in page.css("form"):
        controls = _controls_of(form, page)
        passwords = [each for each in controls if _kind(each) == "password"]
        if len(passwords) == 1 and _attribute(passwords[0], "autocomplete") != "new-password":
            action = _attribute(form, "action").strip()
            return LoginForm(
                action=(resolve(base_url, action) or "") if action else url,
                posts=_attribute(form, "method").lower() == "post",
                multipart=_attribute(form, "enctype").lower() == "multipart/form-data",
                encoding="utf-8" if encoding.startswith("utf") else encoding,
                fields=tuple(_values(controls)),
                username_field=_username_field(controls),
                password_field=_attribute(passwords[0], "name"),
            )
    return None


def words_in(response: Response) -> str:
    """What the page shows, with its white space tidied and its case folded."""
    _, text = html_to_unicode(response.fields.get("content-type"), response.content(MAX_BYTES))
    page = LexborHTMLParser(text)
    page.strip_tags(["script", "style", "template"])
    return " ".join(page.text().split()).casefold()


def _attribute(node: LexborNode, name: str) -> str:
    return node.attributes.get(name) or ""


def _kind(control: LexborNode) -> str:
    default = {"input": "text", "button": "submit"}.get(control.tag or "")
    return _attribute(control, "type").lower() or default if default else control.tag or ""


def _controls_of(form: LexborNode, page: LexborHTMLParser) -> list[LexborNode]:
    # A form that opens between the rows of a table is parsed as empty, though browsers link its fields to it.
    holder = form.parent if form.parent and not form.child else form
    controls = holder.css("input, select, textarea, button")
    if name := _attribute(form, "id"):
        inside = {each.mem_id for each in controls}
        named = (each for each in page.css("[form]") if _attribute(each, "form") == name)
        controls += [each for each in named if each.mem_id not in inside]
    return [each for each in controls if "disabled" not in each.attributes]


def _values(controls: list[LexborNode]) -> list[tuple[str, str]]:
    values, pressed = [], False
    for control in controls:
        kind, name, value = _kind(control), _attribute(control, "name"), _attribute(control, "value")
        if kind == "submit":
            # Pressing Enter presses the first.
            if pressed:
                continue
            pressed = True
        elif kind in ("checkbox", "radio"):
            if "checked" not in control.attributes:
                continue
            value = value or "on"
        elif kind == "select":
            if not (option := control.css_first("option[selected]") or control.css_first("option")):
                continue
            value = _attribute(option, "value") if "value" in option.attributes else option.text().strip()
        elif kind == "textarea":
            value = control.text()
        if name and kind not in _NEVER_SENT:
            values.append((name, value))
    return values


def _username_field(controls: list[LexborNode]) -> str:
    """Of the text fields, the one that says so, or else the last before the password."""
    before_password = True
    ranked = []
    for number, control in enumerate(controls):
        before_password &= _kind(control) != "password"
        if _kind(control) in ("text", "email", "tel", "number") and (name := _attribute(control, "name")):
            declared = "username" in _attribute(control, "autocomplete")
            ranked.append((declared, before_password, bool(_NAMES_A_USER.search(name)), number, name))
    return max(ranked)[-1] if ranked else ""
