"""The core's cookies.

Cookies ignore ports, so an archived page's script can add its own under any name. Every value of a name is
therefore tried, and nothing is believed that this core did not make.
"""

import base64
import hmac
from dataclasses import dataclass, field
from urllib.parse import urlsplit

LOGIN = "login"
NOTICE = "notice"
# Outlives the login, and only earns the browser its own allowance of wrong passwords.
MARK = "mark"


@dataclass
class Cookies:
    header: str
    site_url: str
    outgoing: dict[str, dict[str, str]] = field(default_factory=dict)

    def _full(self, name: str) -> str:
        # Two installations on one host must not log each other's users out.
        return f"harvestry_{name}_{urlsplit(self.site_url).port or 0}"

    def values(self, name: str) -> list[str]:
        pairs = (pair.strip().partition("=") for pair in self.header.split(";"))
        return [value for key, _, value in pairs if key == self._full(name)][:50]

    def set(self, name: str, value: str, *, days: int = 0, under: str = "") -> None:
        """An empty value removes the cookie. Without `days`, it goes when the browser closes."""
        site = urlsplit(self.site_url)
        attributes = {"value": value, "path": site.path + under or "/", "httponly": "yes", "samesite": "Lax"}
        if site.scheme == "https":
            attributes["secure"] = "yes"
        if days or not value:
            attributes["max-age"] = str(days * 86400)
        self.outgoing[self._full(name)] = attributes

    def leave_notice(self, message: str, key: str) -> None:
        encoded = base64.b16encode(message.encode()).decode()
        self.set(NOTICE, f"{encoded}.{_signature(encoded, key)}")

    def take_notice(self, key: str) -> str:
        for value in self.values(NOTICE):
            encoded, _, signature = value.partition(".")
            if hmac.compare_digest(signature.encode(), _signature(encoded, key).encode()):
                self.set(NOTICE, "")
                return base64.b16decode(encoded).decode()
        return ""


def _signature(text: str, key: str) -> str:
    return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()[:32]
