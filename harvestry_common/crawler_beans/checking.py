"""Finds at upload what would otherwise stop a harvest from starting, or make it ignore a setting."""

import difflib
from collections.abc import Iterable, Iterator
from itertools import islice

from harvestry_common.crawler_beans import placeholders as names
from harvestry_common.crawler_beans import wiring
from harvestry_common.crawler_beans.beans import class_of, enclosing
from harvestry_common.crawler_beans.filling import Filling, fill_marks, places_of, traps_astray
from harvestry_common.crawler_beans.ignoring import PROFILE_SCOPE, ignored_by
from harvestry_common.crawler_beans.placeholders import PLACEHOLDERS, Kind, Marked, Use
from harvestry_common.crawler_beans.reading import line_of, tag
from harvestry_common.crawler_beans.report import Finding, Report
from harvestry_common.crawler_beans.stand_ins import STAND_INS, stand_in
from harvestry_common.errors import Invalid

MOST_FINDINGS = 50
MOST_TRAP_LISTS = 10
_ACCEPTING = (
    f"The rule that holds {names.TRAPS} does not reject each URL that matches, so the traps get a rule of "
    "their own after it. Give it the decision REJECT if its other patterns are traps too."
)
_OVERUSED = (
    f"The rule that holds {names.TRAPS} is used more than {MOST_TRAP_LISTS} times. "
    "Give it the decision REJECT."
)


def check(text: str) -> Report:
    try:
        beans = Marked(text)
        uses = beans.uses()
    except Invalid as error:
        return Report(faults=(Finding(getattr(error, "line", 0), str(error)),))
    misplaced = [use for use in uses if use.mark.name in PLACEHOLDERS and not _in_place(use)]
    faults = [
        *(missing := list(_missing(beans, uses))),
        *_first(_unknown(uses)),
        *_first(map(_misplaced, misplaced)),
        *_first(_repeated(uses)),
        *_first(wiring.outside_references(beans)),
    ]
    warnings = _first(_commented_out(beans, uses))
    astray = traps_astray(beans)
    warnings += [Finding(use.mark.line, _ACCEPTING) for use in astray]
    if len(places_of({enclosing(use.element, "bean") for use in astray}, beans)) > MOST_TRAP_LISTS:
        faults.append(Finding(astray[0].mark.line, _OVERUSED))
    stand_ins = _stand_ins(beans)
    ignored, notes = ignored_by(beans, [use for use in uses if use not in misplaced])
    if not faults:
        fill_marks(beans, Filling())
        stand_in(beans)
        faults += _first(wiring.loose_ends(beans))
    warnings += _first(wiring.not_in_stock(beans))
    return Report(
        faults=tuple(sorted(faults)),
        warnings=tuple(sorted(warnings)),
        stand_ins=stand_ins,
        ignored=tuple(ignored),
        notes=tuple(notes),
        has_own_scope=PROFILE_SCOPE not in beans.by_name(),
        lacks_placeholders=bool(missing),
    )


def _first(findings: Iterable[Finding]) -> list[Finding]:
    return list(islice(findings, MOST_FINDINGS))


def _missing(beans: Marked, uses: list[Use]) -> Iterator[Finding]:
    used = {use.mark.name for use in uses}
    commented = {mark.name: mark.line for mark in beans.marks}
    for name, placeholder in PLACEHOLDERS.items():
        if placeholder.required and name not in used:
            how = "is missing: it is only in a comment" if name in commented else "is missing"
            message = f"The required placeholder {name} {how}. {placeholder.advice(name)}"
            yield Finding(commented.get(name, 0), message)


def _commented_out(beans: Marked, uses: list[Use]) -> Iterator[Finding]:
    used = {use.mark.name for use in uses}
    for name, mark in {mark.name: mark for mark in beans.marks}.items():
        known = PLACEHOLDERS.get(name)
        if known and known.kind is Kind.VALUE and not known.required and name not in used:
            yield Finding(mark.line, f"{name} is only in a comment, where it has no effect.")


def _unknown(uses: list[Use]) -> Iterator[Finding]:
    # Most names share their ending, which would make any two look alike.
    stems = {name.removesuffix("_PLACEHOLDER"): name for name in PLACEHOLDERS}
    for mark in (use.mark for use in uses if use.mark.name not in PLACEHOLDERS):
        stem = mark.name.strip().upper().removesuffix("_PLACEHOLDER")
        near = difflib.get_close_matches(stem, stems, n=1, cutoff=0.7)
        remedy = (
            f"Did you mean %{{{stems[near[0]]}}}?" if near else "Write a value in its place, or remove it."
        )
        yield Finding(mark.line, f"{mark.written} is an unknown placeholder. {remedy}")


def _in_place(use: Use) -> bool:
    name, element = use.mark.name, use.element
    kind = PLACEHOLDERS[name].kind
    if kind is Kind.BLANK:
        return True
    if kind is Kind.VALUE:
        return use.attribute == "value" if use.attribute else tag(element) in ("value", "prop")
    if use.attribute:
        return False
    if name == names.WRITER:
        return element.getparent() is None
    holder, bean = element.getparent(), enclosing(element, "bean")
    if tag(element) != "list" or holder is None:
        return False
    if name == names.WRITER_REFERENCE:
        return class_of(bean).endswith("DispositionChain")
    return holder.get("name") in ("regexList", "sourceList") or tag(holder) == "beans"


def _misplaced(use: Use) -> Finding:
    name = use.mark.name
    return Finding(use.mark.line, f"{name} is misplaced. {PLACEHOLDERS[name].advice(name)}")


def _repeated(uses: list[Use]) -> Iterator[Finding]:
    for name in (names.WRITER, names.WRITER_REFERENCE):
        for use in [use for use in uses if use.mark.name == name][1:]:
            yield Finding(use.mark.line, f"{name} is there more than once. Keep one.")
    for use in [use for use in uses if use.mark.name == names.TRAPS][MOST_TRAP_LISTS:][:1]:
        yield Finding(use.mark.line, f"{names.TRAPS} is there more than {MOST_TRAP_LISTS} times. Keep one.")


def _stand_ins(beans: Marked) -> tuple[Finding, ...]:
    found: dict[str, Finding] = {}
    for bean in beans.all():
        if swap := STAND_INS.get(name := class_of(bean)):
            becomes = f"becomes {swap.stock.rpartition('.')[2]}" if swap.stock else "is left out"
            found.setdefault(name, Finding(line_of(bean), f"{name} {becomes}. {swap.effect}"))
    return tuple(found.values())
