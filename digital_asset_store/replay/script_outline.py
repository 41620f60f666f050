"""A script's outline: its text with comments blanked and literals filled with quotes, so that all which is
left is code, at the same positions."""

import re

WORD = frozenset(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_$#\\" + bytes(range(0x80, 0x100))
)
BEFORE_A_VALUE = frozenset(
    b"await case default delete do else extends in instanceof new of return throw typeof void yield".split()
)
BEFORE_A_CONDITION = frozenset([b"if", b"for", b"while", b"with"])
FARTHEST = 4000
"""How far a bracket's partner is looked for, unless the caller says."""

_STRING = rb""" "(?:[^"\\\n]++|\\\r\n|\\.)*+" | '(?:[^'\\\n]++|\\\r\n|\\.)*+' """
_COMMENT = rb"//[^\r\n]*+ | /\*.*?(?:\*/|\Z) | <!--[^\r\n]*+"
_TOKEN, _TOKEN_IN_A_TEMPLATE = (
    re.compile(
        rb"(?:[^\"'`/<%b]++|<(?!!--))*+ (?: (%b) | (%b) | (.) )" % (braces, _STRING, _COMMENT), re.S | re.X
    )
    for braces in (b"", b"{}")
)
_TEMPLATE_TEXT = re.compile(rb"(?:[^`\\$]++|\\.|\$(?!\{))*+(`|\$\{)", re.DOTALL)
_EXPRESSION = re.compile(rb"/(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++/")
_BRACKET = re.compile(rb"[][(){}]")
_BRACKET_OR_COMMA = re.compile(rb"[][(){},]")
_BOM = b"\xef\xbb\xbf"


class Outline:
    def __init__(self, script: str) -> None:
        self._source = script.encode("latin-1", "replace")
        self.code = bytearray(self._source.replace(_BOM, b"   "))
        # Each search for a bracket or a word draws on this, so that no script costs more than a few readings.
        self._allowance = 20 * len(script) + FARTHEST
        self.is_sound = self._fill() and all(
            self.code.count(opening) == self.code.count(closing) for opening, closing in (b"()", b"[]", b"{}")
        )
        """False if it is no script, or was misread."""

    def _fill(self) -> bool:
        source, code, at = self._source, self.code, 0
        depths: list[int] = []  # Of braces, in each `${` that is open.
        while token := (_TOKEN_IN_A_TEMPLATE if depths else _TOKEN).match(source, at):
            kind = token.lastindex or 0
            start, at = token.span(kind)
            if kind < 3:
                code[start:at] = (b'"' if kind == 1 else b" ") * (at - start)
            elif (sign := token[3]) == b"/":
                if self._takes_a_value(start):
                    if not (expression := _EXPRESSION.match(source, start)):
                        return False
                    at = expression.end()
                    code[start:at] = b'"' * (at - start)
            elif sign == b"{" or (sign == b"}" and depths[-1]):
                depths[-1] += 1 if sign == b"{" else -1
            elif sign in b"`}" and (text := _TEMPLATE_TEXT.match(source, at)):
                at = text.end()
                code[start:at] = b'"' * (at - start)
                # What a template holds is shown as if in round brackets.
                if sign == b"}":
                    depths.pop()
                    code[start] = ord(")")
                if text[1] != b"`":
                    depths.append(0)
                    code[at - 1] = ord("(")
            else:
                return False
        return not depths

    def _takes_a_value(self, at: int) -> bool:
        """Whether a slash here starts a regular expression, and is no division."""
        end = self.end_before(at)
        if word := self.word_ending(end):
            return word in BEFORE_A_VALUE and not self.follows_a_dot(end - len(word))
        if self.code.endswith(b")", 0, end):
            opening = self.opening_around(end - 1)
            return opening is not None and self.opens_a_condition(opening)
        return not self.code.endswith((b"]", b'"', b"++", b"--"), 0, end)

    def end_before(self, at: int) -> int:
        """Where the last token before `at` ends."""
        end = at
        while end and self.code[end - 1] <= 0x20:
            end -= 1
        self._allowance -= at - end
        return end

    def word_ending(self, end: int) -> bytes:
        start = end
        while start and self.code[start - 1] in WORD:
            start -= 1
        self._allowance -= end - start
        return bytes(self.code[start:end])

    def follows_a_dot(self, at: int) -> bool:
        end = self.end_before(at)
        return self.code.endswith(b".", 0, end) and not self.code.endswith(b"...", 0, end)

    def opens_a_condition(self, opening: int) -> bool:
        word = self.word_ending(end := self.end_before(opening))
        return word in BEFORE_A_CONDITION and not self.follows_a_dot(end - len(word))

    def opening_around(self, at: int) -> int | None:
        """The nearest bracket that is still open at `at`."""
        if self._allowance < 0:
            return None
        depth = 0
        for bracket in _BRACKET.finditer(self.code[max(at - FARTHEST, 0) : at][::-1]):
            depth += 1 if bracket[0] in b")]}" else -1
            if depth < 0:
                self._allowance -= bracket.end()
                return at - bracket.end()
        self._allowance -= FARTHEST
        return None

    def closing_around(self, at: int, *, or_comma: bool = False, farthest: int = FARTHEST) -> int | None:
        """Where the bracket that is open at `at` closes."""
        if self._allowance < 0:
            return None
        depth = 0
        for sign in (_BRACKET_OR_COMMA if or_comma else _BRACKET).finditer(self.code, at, at + farthest):
            if sign[0] in b"([{":
                depth += 1
            elif not depth:
                self._allowance -= sign.start() - at
                return sign.start()
            elif sign[0] != b",":
                depth -= 1
        self._allowance -= farthest
        return None

    def is_spent(self, cost: int) -> bool:
        self._allowance -= cost
        return self._allowance < 0
