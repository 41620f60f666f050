"""How a harvest introduces itself to the sites that it visits."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

PRODUCT = "Harvestry"
"""The name by which robots.txt addresses the crawler."""
MAX_NAME_LENGTH = 120

# Brackets would end the header's comment, and a semicolon the part. Quotes break many servers' logs.
_HARMLESS = str.maketrans({"(": "[", ")": "]", ";": ",", '"': "'", "\\": "/"})


@cache
def software() -> str:
    return f"{PRODUCT}/{version('harvestry')}"


@dataclass(frozen=True, kw_only=True)
class Identity:
    institution: str = ""
    curator: str = ""
    page: str = ""
    """A public page on the harvest's purpose, and on how to opt out."""

    def user_agent(self, software: str, contact: str = "") -> str:
        curator = _plain(self.curator)
        parts = (
            "compatible",
            software,
            _plain(self.institution),
            curator and f"curator {curator}",
            self.page and "+" + quote(self.page, safe="%/:?#[]@!$&'*+,="),
            contact and f"+{contact.translate(_HARMLESS)}",
        )
        return f"Mozilla/5.0 ({'; '.join(filter(None, parts))})"

    def warcinfo(self, contact: str = "") -> dict[str, str]:
        """Here names keep their own spelling."""
        fields = {
            "operator": ", ".join(filter(None, (self.curator, contact))),
            "publisher": self.institution,
            "description": self.page,
        }
        return {name: " ".join(value.split()) for name, value in fields.items()}


def _plain(name: str) -> str:
    """A header holds ASCII, on one line."""
    name = " ".join(name.split())
    if not name.isascii():
        from anyascii import anyascii

        name = anyascii(name)
    return " ".join(re.sub("[^ -~]", "", name).translate(_HARMLESS).split())[:MAX_NAME_LENGTH]
