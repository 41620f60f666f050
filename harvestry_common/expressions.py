"""Lists of regular expressions over whole URLs. RE2 takes linear time, so none can stall a crawl."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any
from urllib.parse import unquote

import re2
from pydantic import BeforeValidator

from harvestry_common.errors import Invalid

MAX_EXPRESSIONS = 500
MAX_LENGTH = 1000
MAX_STEPS, MAX_STEPS_TOGETHER = 20_000, 200_000
"""Of the compiled programs, whose size bounds the memory, and the time for each character of a URL."""

OPTIONS = re2.Options()
OPTIONS.log_errors = False
OPTIONS.never_capture = True


def _compile(expression: str) -> Any:
    return re2.compile(expression, OPTIONS)


def fault_in(expression: str) -> str | None:
    """Of one that is to match whole URLs."""
    if fault := _syntax_fault_in(expression):
        return fault
    lowest, highest = _compile(expression).possiblematchrange(4)
    if lowest > b"http" or highest < b"http":
        return "can match no whole address, which begins with http. Put .* before it, and perhaps after it"
    return None


def _syntax_fault_in(expression: str) -> str | None:
    if len(expression) > MAX_LENGTH:
        return f"has more than {MAX_LENGTH:,} characters. Split it over several lines"
    if not expression.isprintable():
        return "holds a tab or an invisible character. Type it again"
    try:
        if _compile(expression).programsize > MAX_STEPS:
            return "is too intricate. Write * or + in place of large counts such as {1000}"
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")[:100]
        return (
            f"is not a regular expression ({cause}). "
            r"Write .* for any text and \. for a dot, as in .*\.pdf"
        )
    return None


def _read(value: object) -> object:
    """Takes a list, or a text with one on each line."""
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        raise ValueError("it takes regular expressions, one on each line")
    lines = [line.strip() for line in value.split("\n")]
    expressions = tuple(filter(None, lines))
    if len(expressions) > MAX_EXPRESSIONS:
        raise ValueError(f"it has {len(expressions):,} lines, and the most is {MAX_EXPRESSIONS}")
    steps = 0
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        if fault := fault_in(line):
            shown = line[:80] if line.isprintable() else ascii(line[:80])
            raise ValueError(f"line {number}, {shown}, {fault}")
        if (steps := steps + _compile(line).programsize) > MAX_STEPS_TOGETHER:
            raise ValueError(f"by line {number} its expressions are too intricate together. Use fewer")
    return expressions


Expressions = Annotated[tuple[str, ...], BeforeValidator(_read)]


def matcher(expression: str) -> Callable[[str], bool]:
    """Whether it matches the whole of a URL, as that is written or with its escapes decoded."""
    fullmatch = _compile(expression).fullmatch

    def matches(url: str) -> bool:
        # As bytes, which spares the library from translating offsets.
        return bool(fullmatch(url.encode()) or ("%" in url and fullmatch(unquote(url).encode())))

    return matches


def last_matching(expressions: Sequence[str]) -> Callable[[str], str | None] | None:
    """As `matcher`, but of many in one pass: it gives the last that matches. None if there are none."""
    sets = list(_sets(expressions))[::-1]

    def last(url: str) -> str | None:
        for match, members in sets:
            numbers = match(url.encode()) or []
            if "%" in url:
                numbers += match(unquote(url).encode()) or []
            if numbers:
                return members[max(numbers)]
        return None

    return last if sets else None


def _sets(expressions: Sequence[str]) -> Iterator[tuple[Callable[[bytes], list[int] | None], Sequence[str]]]:
    """One set, unless the expressions are too large for RE2's memory together."""
    if not expressions:
        return
    together = re2.Set.FullMatchSet(OPTIONS)
    for each in expressions:
        together.Add(each)
    try:
        together.Compile()
    except re2.error:
        if not (half := len(expressions) // 2):
            raise
        yield from _sets(expressions[:half])
        yield from _sets(expressions[half:])
    else:
        yield together.Match, expressions


def check_expression(expression: str, field: str) -> str:
    if fault := fault_in(expression):
        raise Invalid(f"What you typed {fault}.", field=field)
    return expression


def searcher(expression: str) -> Callable[[bytes], bool]:
    """Whether it matches any part of a text, for a search box."""
    if fault := _syntax_fault_in(expression):
        raise Invalid(f"What you typed {fault}.", field="q")
    search = _compile(expression).search
    return lambda text: bool(search(text))
