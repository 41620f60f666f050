"""The steps of a login that needs a browser, as a curator writes them: one to a line, in plain words."""

import re
import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum

from harvestry_common.errors import Invalid
from harvestry_common.urls import parse_seed

MOST_STEPS = 30
LINE_LENGTH = 500
MOST_BYTES = 64 * 1024
EXAMPLE = "type the user name into Email\ntype the password into Password\nclick Log in\nwait for Log out"


class Verb(StrEnum):
    GO = "go to"
    USERNAME = "type the user name into"
    PASSWORD = "type the password into"
    TEXT = "type a text into"
    CLICK = "click"
    ENTER = "press Enter"
    WAIT = "wait for"
    TRUST = "trust"


@dataclass(frozen=True)
class Step:
    verb: Verb
    subject: str = ""
    """An address, words, or the label or selector of a field or button."""
    text: str = field(default="", repr=False)
    """What is typed. It may be a secret, such as a PIN."""

    def __str__(self) -> str:
        """Fit for a message."""
        return f"{self.verb} {self.subject[:100]}".strip()

    @property
    def line(self) -> str:
        """As it could be typed again."""
        misread = _unquoted(self.subject).strip() != self.subject or _FILLER.match(self.subject)
        subject = f'"{self.subject}"' if misread else self.subject
        return (
            f'type "{self.text}" into {subject}'
            if self.verb is Verb.TEXT
            else f"{self.verb} {subject}".strip()
        )


_QUOTES = "\"'“”„‘’«»"  # noqa: RUF001
_TYPE, _INTO = "(?:type|enter|fill in) ", " in(?:to)? (?:the field )?(?P<subject>.+)"
_FORMS = {
    verb: re.compile(pattern, re.IGNORECASE)
    for verb, pattern in {
        Verb.GO: "(?:go ?to|open) (?P<subject>.+)",
        Verb.USERNAME: f"{_TYPE}(?:the )?user ?name{_INTO}",
        Verb.PASSWORD: f"{_TYPE}(?:the )?password{_INTO}",
        Verb.TEXT: f"{_TYPE}[{_QUOTES}](?P<text>.+?)[{_QUOTES}]{_INTO}",
        Verb.ENTER: r"press (?:enter|return)\.?",
        Verb.CLICK: "(?:click|press) (?:on )?(?P<subject>.+)",
        Verb.WAIT: "wait for (?:the words )?(?P<subject>.+)",
        Verb.TRUST: "trust (?P<subject>.+)",
    }.items()
}
_FILLER = re.compile("(?:on|the field|the words) ", re.IGNORECASE)
_NUMBERING = re.compile(r"^(?:\d{1,2}[.)]|[-*•]) ")
_CHOICES = (
    'go to ADDRESS; type the user name into FIELD; type the password into FIELD; type "TEXT" into FIELD; '
    "click BUTTON; press Enter; wait for WORDS; trust ADDRESS"
)


def parse_steps(text: str) -> tuple[Step, ...]:
    """A refusal gives the line's number and not its words, which may hold a secret."""
    if len(text) > MOST_BYTES:
        raise _refusal(f"The steps are too long. A login has at most {MOST_STEPS}.")
    lines = enumerate((" ".join(each.split()) for each in text.splitlines()), 1)
    steps = tuple(_step(number, line) for number, line in lines if line and not line.startswith("#"))
    if len(steps) > MOST_STEPS:
        raise _refusal(f"A login has at most {MOST_STEPS} steps.")
    acts = [each for each in steps if each.verb is not Verb.TRUST]
    if not acts or acts[-1].verb is not Verb.WAIT:
        raise _refusal(
            "End with a step that waits for words which the site shows only once you are logged in, such as: "
            "wait for Log out"
        )
    return steps


def _step(number: int, line: str) -> Step:
    _require_short(number, line)
    if any(unicodedata.category(each) in ("Cc", "Cs") for each in line):
        raise _refusal(f"Line {number} holds a control character. Type it again.")
    for verb, form in _FORMS.items():
        if found := form.fullmatch(_NUMBERING.sub("", line)):
            parts = found.groupdict()
            subject = _unquoted(parts.get("subject", ""))
            if verb in (Verb.GO, Verb.TRUST):
                subject = _address(number, subject)
            step = Step(verb, subject, parts.get("text", ""))
            # The form shows it so, and must take it back.
            _require_short(number, step.line)
            return step
    raise _refusal(f"Line {number} is not a step. Write one of these: {_CHOICES}.")


def _require_short(number: int, line: str) -> None:
    if len(line) > LINE_LENGTH:
        raise _refusal(f"Line {number} is too long: a step has at most {LINE_LENGTH} characters.")


def _unquoted(words: str) -> str:
    return words[1:-1] if len(words) > 2 and words[0] in _QUOTES and words[-1] in _QUOTES else words


def _address(number: int, text: str) -> str:
    try:
        return parse_seed(text)
    except Invalid:
        raise _refusal(f"Line {number} needs a whole address, such as https://example.org/login.") from None


def _refusal(message: str) -> Invalid:
    return Invalid(message, field="steps")
