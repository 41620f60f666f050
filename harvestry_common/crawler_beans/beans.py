"""A Spring bean file as a tree, with its overrides, which set properties from afar and win."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from lxml import etree

from harvestry_common.crawler_beans import java
from harvestry_common.crawler_beans.reading import Element, NotXml, line_of, parse, tag

SPRING = "http://www.springframework.org/schema/beans"
MOST_OVERRIDES = 5000
_OVERRIDER = "org.springframework.beans.factory.config.PropertyOverrideConfigurer"
LIST_RULE = "org.archive.modules.deciderules.MatchesListRegexDecideRule"
_SHEET = "org.archive.spring.Sheet"
_STEP = re.compile(r"(\w+)(?:\[(\d{1,9})\])?")


@dataclass(frozen=True)
class Override:
    """A key such as `scope.rules[2].maxHops`, followed as far as the file shows."""

    element: Element
    key: str
    bean: Element | None
    name: str
    items: dict[int, Element]
    """The list items on the way, by their place in the key."""

    @property
    def everywhere(self) -> bool:
        """A sheet's entries hold for some hosts only."""
        return tag(self.element) == "prop"


def make(name: str, text: str | None = None, /, **attributes: str) -> Element:
    element = etree.Element(f"{{{SPRING}}}{name}", attributes)
    element.text, element.tail = text, "\n"
    return element


def rejecting_rule(traps: Element) -> Element:
    """`traps` is a `<list>` of regular expressions."""
    rule = make("bean", **{"class": LIST_RULE})
    rule.extend([make("property", name="decision", value="REJECT"), make("property", name="regexList")])
    rule[1].append(traps)
    return rule


def remove(element: Element) -> None:
    """Keeps the text that follows it, which may hold a placeholder."""
    if (parent := element.getparent()) is None:
        return
    kept = element.tail if element.tail and not element.tail.isspace() else ""
    if (before := element.getprevious()) is None:
        parent.text = (parent.text or "") + kept
    else:
        before.tail = (before.tail or "") + kept
    parent.remove(element)


def value_in(element: Element) -> str:
    """Of a property, an override or a `<value>`."""
    return str(element.get("value", element.findtext("{*}value") or element.text or "")).strip()


def class_of(bean: Element | None) -> str:
    return "" if bean is None else str(bean.get("class", "")).strip()


def enclosing(element: Element, name: str) -> Element | None:
    return next(element.iterancestors(f"{{*}}{name}"), None)


class Beans:
    def __init__(self, text: str) -> None:
        self.root = parse(text)
        if tag(self.root) == "crawl-order":
            raise NotXml("This is a Heritrix 1 order.xml, not a crawler-beans. Import it as a profile.")
        if self.root.tag != f"{{{SPRING}}}beans":
            raise NotXml(f'This is not a crawler-beans file, which begins <beans xmlns="{SPRING}">.')
        room = MOST_OVERRIDES
        for bean in self.of_class(_OVERRIDER):
            for holder in bean.iterfind("{*}property[@name='properties']"):
                room -= _spell_out(holder, room)

    def __str__(self) -> str:
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(self.root, encoding="unicode")}\n'

    def all(self) -> list[Element]:
        return list(self.root.iter("{*}bean"))

    def of_class(self, name: str) -> list[Element]:
        """By its full name, or the last part of that."""
        return [bean for bean in self.all() if f".{class_of(bean)}".endswith(f".{name}")]

    def by_name(self) -> dict[str, Element]:
        named: dict[str, Element] = {}
        for bean in self.root.iterchildren("*"):
            if tag(bean) != "alias":
                names = f"{bean.get('id', '')} {bean.get('name', '')}"
                named |= dict.fromkeys(re.findall(r"[^\s,;]+", names), bean)
        for alias in self.root.iterchildren("{*}alias"):
            if alias.get("name") in named:
                named[alias.get("alias", "")] = named[alias.get("name", "")]
        return named

    def references(self) -> Iterator[tuple[Element, str]]:
        for element in self.root.iter("*"):
            for attribute in ("bean", "local") if tag(element) == "ref" else ("ref", "value-ref"):
                if name := element.get(attribute):
                    yield element, name

    def overrides(self) -> list[Override]:
        elements = [each for bean in self.of_class(_OVERRIDER) for each in bean.iter("{*}prop")]
        for sheet in self.of_class(_SHEET):
            elements += sheet.iterfind("{*}property/{*}map/{*}entry")
        named = self.by_name()
        held: dict[tuple[Element | None, str], list[Element]] = {
            (each.getparent(), each.get("name", "")): _held_by(each) for each in self.root.iter("{*}property")
        }
        return [_follow(element, named, held) for element in elements]

    def settings(self) -> dict[tuple[Element | None, str], Element]:
        """For each bean and property, the element whose value takes effect."""
        own = {(each.getparent(), each.get("name", "")): each for each in self.root.iter("{*}property")}
        return own | {(each.bean, each.name): each.element for each in self.overrides() if each.everywhere}

    def unset(self, properties: Collection[tuple[Element, str]]) -> None:
        """Takes these properties from their beans, with each override of them."""
        for override in self.overrides():
            if (override.bean, override.name.partition("[")[0]) in properties:
                remove(override.element)
        for element in list(self.root.iter("{*}property")):
            if (element.getparent(), element.get("name")) in properties:
                remove(element)

    def force(self, bean: Element, name: str, value: str | Element) -> None:
        """Sets a property whatever the file said of it. Text is taken literally."""
        self.unset({(bean, name)})
        bean.append(holder := make("property", name=name))
        if isinstance(value, str):
            holder.set("value", java.literal(value))
        else:
            holder.append(value)

    def add_overrides(self, values: Mapping[str, str]) -> None:
        self.root.append(overrider := make("bean", **{"class": _OVERRIDER}))
        overrider.append(holder := make("property", name="properties"))
        holder.append(props := make("props"))
        props.extend(make("prop", value, key=key) for key, value in values.items())

    def drop(self, beans: Collection[Element]) -> None:
        """Removes these with their references and overrides, and renumbers overrides that count past them."""
        overrides = self.overrides()
        names = {name for name, bean in self.by_name().items() if bean in beans}
        for element in [*beans, *(element for element, name in self.references() if name in names)]:
            holder = element.getparent()
            remove(holder if holder is not None and tag(holder) in ("property", "entry") else element)
        self._renumber(overrides, gone=names)

    def insert_after(self, item: Element, new: Element) -> None:
        """Into a list, keeping the overrides that count its items true."""
        overrides = self.overrides()
        item.addnext(new)
        self._renumber(overrides, gone=set())

    def _renumber(self, overrides: list[Override], gone: set[str]) -> None:
        places = {item: place for each in self.root.iter("{*}list") for place, item in enumerate(each)}
        for override in overrides:
            steps = override.key.split(".")
            if steps[0] in gone or any(item not in places for item in override.items.values()):
                remove(override.element)
                continue
            for step, item in override.items.items():
                steps[step] = f"{steps[step].partition('[')[0]}[{places[item]}]"
            override.element.set("key", ".".join(steps))


def _spell_out(holder: Element, room: int) -> int:
    """Turns a property list in one text into an element for each line, and counts them."""
    if (value := holder.find("{*}value")) is None:
        return 0
    props = make("props", "\n")
    for count, (lines_before, key, text) in enumerate(java.properties(value.text or "")):
        if count == room:
            raise NotXml(f"The file has more than {MOST_OVERRIDES:,} overrides. Use fewer.")
        props.append(prop := make("prop", text, key=key))
        prop.sourceline = min(65_000, line_of(value) + lines_before)  # type: ignore[assignment]
    props.tail = value.tail
    holder.replace(value, props)
    return len(props)


def _held_by(holder: Element) -> list[Element]:
    if holder.get("ref") or not len(holder):
        return [holder]
    return list(holder[0]) if tag(holder[0]) == "list" else [holder[0]]


def _follow(
    element: Element, named: dict[str, Element], held: dict[tuple[Element | None, str], list[Element]]
) -> Override:
    key = element.get("key", "")
    first, *steps = key.split(".")
    bean, items = named.get(first), {}
    for number, step in enumerate(steps[:-1], 1):
        found = _STEP.fullmatch(step)
        choices = held.get((bean, found[1]), []) if found else []
        if not found or (place := int(found[2] or 0)) >= len(choices):
            bean = None
            break
        item = choices[place]
        if found[2] and tag(item.getparent()) == "list":
            items[number] = item
        bean = item if tag(item) == "bean" else named.get(item.get("bean") or item.get("ref") or "")
    return Override(element, key, bean, steps[-1] if steps else "", items)
