"""What a page shows and says of itself, in one pass over its tags.

No tree is built. That would take longer than all the rest of indexing, and for deeply nested or misnested
tags the square of the page's size. Every branch of the pattern succeeds once it has begun to consume.
"""

import html
import re
from itertools import islice
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

MOST_TAGS = 1_000_000
_MOST_IN_HEAD = 500

_BLOCKS = (
    "p,div,br,li,tr,td,th,dd,dt,h1,h2,h3,h4,h5,h6,pre,hr,ul,ol,dl,table,caption,option,button,label,address,"
    "blockquote,section,article,aside,nav,header,footer,main,figcaption,summary,legend,center,form,textarea,"
    "svg,text"
)
_UNSEEN = ("script", "style", "template", "noscript", "iframe", "noembed", "noframes")
_NOT_WORDS = ("script", "style", "template", "svg")
_INLINE = (
    "a,abbr,b,bdi,bdo,cite,code,data,del,dfn,em,font,i,img,ins,kbd,mark,q,s,samp,small,span,strong,sub,sup,"
    "time,tt,u,var,wbr"
)
_GAPS = dict.fromkeys(("", *_INLINE.split(",")), "") | {"td": " ", "th": " "}

_ENDS = r"(?=[\s/>])"
_ATTRIBUTES = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"|'[^']*+'|)[^>=]*+)*+"""
# The first two branches are only quicker ways through the usual tags.
_REST = rf"""(?:>|[^>']*+(?<=[^=]")>|{_ATTRIBUTES}>?)"""
_UP_TO_END = rf"""(?:[^>']*+(?<=[^=]")(?=>)|{_ATTRIBUTES})"""
# Takes an element's content. A start tag that is unfinished, or closes itself, is consumed all the same.
_HOLDING = rf"{_ENDS}{_ATTRIBUTES}(?:(?<!/)>%s|>?)"
# Without a last branch that fails, Python before 3.11.5 keeps what a repeat's failed round consumed.
_COMMENT = r"!(?=--)(?:[^-]++|-(?!-!?>)|(?!))*+(?:--!?>)?"
_HIDING, _WORDLESS = (
    "|".join(name + _HOLDING % rf"(?:[^<]++|<(?!/{name})|(?!))*+" for name in names)
    for names in (_UNSEEN, _NOT_WORDS)
)
_TITLE = r"(?:[^<]++|<(?!/title|/head|body)|(?!))*+"
_WITH_TITLE = _HOLDING % rf"(?P<title>{_TITLE})"
_BLOCK = "|".join(each for name in _BLOCKS.split(",") for each in (name, name.upper()))
# A reading in ruby (rt, rp) would come between the signs of the word that it explains.
_TAG = re.compile(
    rf"""<(?:
        (?:/span>|/code>|/a>)(?:</code>|)(?:</a>|)
        | (?:span|a|code){_ENDS}{_REST}
        | /?+(?:{_BLOCK})(?:(?=>)|{_ENDS}{_UP_TO_END})
        | (?=[sStTnNiIrR])(?i:{_HIDING} | title{_HOLDING % _TITLE} | r[tp]{_ENDS}{_REST}[^<]*+)
        | (?:/?+[a-zA-Z]{_REST} | {_COMMENT} | [!?/][^>]*+>?)
    )""",
    re.VERBOSE | re.ASCII,
)
_NAMED_TAG = re.compile(
    rf"<(?:{_WORDLESS}|/?+(?P<name>[a-z][^\s/>]*+){_REST}|{_COMMENT}|[!?/][^>]*+>?)", re.IGNORECASE | re.ASCII
)
_IN_HEAD = re.compile(
    rf"<(?:{_COMMENT}|{_HIDING}|meta{_ENDS}(?P<meta>{_REST})|title{_WITH_TITLE}|(?P<end>body))",
    re.IGNORECASE | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([^\s=/>]++)\s*+(?:=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]*+)))?""")
_ABOUT = re.compile(r"description|keywords|author|(dc|dcterms)\..+|og:(title|description|site_name)", re.I)
_HUGE_NUMBER = re.compile(r"&#[0-9]{100,}")


class Page(NamedTuple):
    body: str
    title: str
    about: list[str]


def words_of(content_type: str, body: bytes, *, is_markup: bool = True) -> list[str]:
    """A line for each block, to be read or kept. Slower than `read_page`, it leaves out less."""
    text = html_to_unicode(content_type, body)[1]
    if is_markup:
        blocks = _NAMED_TAG.sub(_gap_for, text.replace("\n", " ").replace("\0", "\ufffd")).split("\n")
        lines = [_unescaped(each) for each in blocks if each]
    else:
        lines = text.splitlines()
    return [spaced for line in lines if (spaced := " ".join(line.split()))]


def _gap_for(tag: re.Match[str]) -> str:
    return _GAPS.get((tag["name"] or "").lower(), "\n")


def read_page(source: str) -> Page:
    # Of a tag that parts words the pattern leaves the last character, which becomes a space.
    pieces = _TAG.split(source, MOST_TAGS)
    del pieces[MOST_TAGS:]
    body = "\0".join(pieces).replace("\0>", " ").replace("\0", "")
    title, about = "", []
    for found in islice(_IN_HEAD.finditer(source), _MOST_IN_HEAD):
        if found["end"] and title:
            break
        title = title or found["title"] or ""
        if found["meta"] and (said := _description_in(found["meta"])):
            about.append(_unescaped(said))
    return Page(_unescaped(body), _unescaped(title), about)


def _description_in(meta: str) -> str:
    said = {name.lower(): "".join(value) for name, *value in _ATTRIBUTE.findall(meta)}
    return said.get("content", "") if _ABOUT.fullmatch(said.get("name") or said.get("property", "")) else ""


def _unescaped(text: str) -> str:
    try:
        return html.unescape(text)
    except ValueError:
        return html.unescape(_HUGE_NUMBER.sub("\ufffd", text))
