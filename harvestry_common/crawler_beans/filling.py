"""A template and one harvest's settings, made into the crawler-beans that stock Heritrix runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from harvestry_common.crawler_beans import java
from harvestry_common.crawler_beans import placeholders as names
from harvestry_common.crawler_beans.beans import (
    LIST_RULE,
    Beans,
    class_of,
    enclosing,
    make,
    rejecting_rule,
    remove,
    value_in,
)
from harvestry_common.crawler_beans.placeholders import MARK, PLACEHOLDERS, Marked, Use
from harvestry_common.crawler_beans.reading import Element, tag
from harvestry_common.crawler_beans.stand_ins import WRITER_CLASS, WRITER_ID, stand_in
from harvestry_common.errors import Malformed

_LARGEST_INT = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class Filling:
    """In every limit, 0 means none."""

    max_domain_documents: int = 0
    max_domain_bytes: int = 0
    quota_enforcer: bool = True
    """Whether the quota enforcer holds the limit on documents. If not, the frontier's queue budget does."""
    max_seconds: int = 0
    traps: Sequence[str] = ()
    """Regular expressions over whole URLs, in RE2's dialect."""
    max_hops: int = 20
    obey_robots: bool = True
    extract_javascript: bool = True
    warc_prefix: str = "harvestry"
    warc_bytes: int = 10**9

    def values(self) -> dict[str, str]:
        documents = self.max_domain_documents or -1
        values = {
            names.BUDGET: -1 if self.quota_enforcer else documents,
            names.DOCUMENTS: documents if self.quota_enforcer else -1,
            names.KILOBYTES: self.max_domain_bytes // 1024 + 1 if self.max_domain_bytes else -1,
            names.SECONDS: self.max_seconds,
            names.HOPS: min(self.max_hops or _LARGEST_INT, _LARGEST_INT),
            names.ROBOTS: "obey" if self.obey_robots else "ignore",
            names.JAVASCRIPT: str(self.extract_javascript).lower(),
            names.PREFIX: re.sub(r"[^A-Za-z0-9._-]", "-", self.warc_prefix),
            names.DEDUPLICATING: "false",
        }
        return {name: str(value) for name, value in values.items()}


def fill(template: str, filling: Filling) -> str:
    return str(filled(template, filling))


def filled(template: str, filling: Filling) -> Beans:
    """As `fill`, for a caller that goes on to change the tree."""
    beans = Marked(template)
    if unknown := [use.mark for use in beans.uses() if use.mark.name not in PLACEHOLDERS]:
        raise Malformed(
            f"Line {unknown[0].line} of the template has the unknown placeholder {unknown[0].written}. "
            "Run `harvestry template check` on it."
        )
    fill_marks(beans, filling)
    stand_in(beans)
    named = beans.by_name()
    if (writer := named.get(WRITER_ID)) is not None:
        beans.force(writer, "compress", "true")
        beans.force(writer, "prefix", filling.values()[names.PREFIX])
        beans.force(writer, "maxFileSizeBytes", str(filling.warc_bytes))
    return beans


def fill_marks(beans: Marked, filling: Filling) -> None:
    values = filling.values()

    def with_values(text: str) -> str:
        return MARK.sub(lambda found: values.get(beans.mark(found).name, ""), text)

    def elements_for(text: str | None, holder: Element) -> list[Element]:
        if holder in astray:
            return []
        return [
            new for found in MARK.finditer(text or "") for new in _elements(beans.mark(found).name, filling)
        ]

    astray = {use.element for use in traps_astray(beans)}
    for element in dict.fromkeys(use.element for use in beans.uses()):
        for attribute, text in element.items():
            element.set(attribute, with_values(str(text)))
        for child in list(element):
            added, child.tail = elements_for(child.tail, element), with_values(child.tail or "")
            for new in reversed(added):
                child.addnext(new)
        added, element.text = elements_for(element.text, element), with_values(element.text or "")
        element[:0] = added
        if tag(element) == "prop" and not element.get("key"):
            remove(element)
    for item in places_of({enclosing(each, "bean") for each in astray}, beans):
        traps = make("list")
        traps.extend(_elements(names.TRAPS, filling))
        beans.insert_after(item, rejecting_rule(traps))


def traps_astray(beans: Marked) -> list[Use]:
    """In a rule that would accept them, which is the default, or would ask a URL to match them all."""
    settings = {key: value_in(element).lower() for key, element in beans.settings().items()}
    return [
        use
        for use in beans.uses()
        if use.mark.name == names.TRAPS
        and class_of(rule := enclosing(use.element, "bean")) == LIST_RULE
        and (settings.get((rule, "decision")) != "reject" or settings.get((rule, "listLogicalOr")) == "false")
    ]


def places_of(rules: set[Element | None], beans: Beans) -> list[Element]:
    """The items of lists that are these rules, or refer to them."""
    named = beans.by_name()
    places = [*rules, *(element for element, name in beans.references() if named.get(name) in rules)]
    return [each for each in places if each is not None and tag(each.getparent()) == "list"]


def _elements(name: str, filling: Filling) -> list[Element]:
    if name == names.TRAPS:
        return [make("value", java.literal(java.pattern(trap))) for trap in filling.traps]
    if name == names.WRITER_REFERENCE:
        return [make("ref", bean=WRITER_ID)]
    if name == names.WRITER:
        writer = make("bean", "\n", **{"id": WRITER_ID, "class": WRITER_CLASS})
        # The stock name ends in the machine's name and port, with tildes.
        writer.append(make("property", name="template", value="${prefix}-${timestamp17}-${serialno}"))
        return [writer]
    return []
