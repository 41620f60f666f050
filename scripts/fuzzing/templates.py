"""Crawler-beans templates, and the templates of letters."""

import re
from contextlib import suppress

from core_server.letters import placeholders as letters
from fuzzing import Target, words
from harvestry_common import crawler_beans
from harvestry_common.crawler_beans import java
from harvestry_common.crawler_beans.beans import LIST_RULE, SPRING, Beans
from harvestry_common.crawler_beans.converting import with_placeholders
from harvestry_common.crawler_beans.masking import without_secrets
from harvestry_common.crawler_beans.placeholders import MARK, PLACEHOLDERS
from harvestry_common.crawler_beans.reading import decode, tidy
from harvestry_common.crawler_beans.stand_ins import STAND_INS
from harvestry_common.errors import Invalid

PLAIN = f"""<?xml version="1.0" encoding="UTF-8"?><beans xmlns="{SPRING}">
<bean class="org.springframework.beans.factory.config.PropertyOverrideConfigurer"><property name="properties">
<value>scope.rules[1].maxHops=4
f.password=\\u00e5\\
 b</value></property></bean>
<bean id="scope" class="DecideRuleSequence"><property name="rules"><list><ref bean="r"/>
<bean class="TooManyHopsDecideRule"/></list></property></bean><bean id="r" class="{LIST_RULE}"/>
<bean id="f" class="Frontier"/><alias name="f" alias="g"/><bean id="w" class="ARCWriterProcessor"/>
<bean class="FetchChain"><property name="processors"><list><ref bean="g"/></list></property></bean>
<bean class="DispositionChain"><property name="processors"><list><ref bean="w"/>
<bean class="is.hi.bok.deduplicator.DeDuplicator"/></list></property></bean></beans>"""
# Most changes to XML only break it, so some inputs are a part to put into a sound template.
PLACES = {b"1": "scope.rules[1]", b"2": '<ref bean="r"/>', b"3": '<alias name="f"'}


def check_beans(data: bytes) -> None:
    try:
        text = decode(data)
    except Invalid:
        return
    assert tidy(text) == tidy(tidy(text))
    java.is_tame(text[:200])
    java.pattern(text[:200]).encode()
    if place := PLACES.get(data[:1]):
        text = PLAIN.replace(place, text[1:] + place)
    if crawler_beans.check(text).faults:
        try:
            text = with_placeholders(text)
        except Invalid:
            return
        if crawler_beans.check(text).faults:
            return
    # What passes the check must give Heritrix a file with nothing left to fill.
    filled = crawler_beans.fill(text, crawler_beans.Filling(traps=["a<&#{b}"]))
    assert not MARK.search(filled)
    Beans(without_secrets(filled))


def beans_seeds() -> list[bytes]:
    return [
        PLAIN.encode(),
        with_placeholders(PLAIN).replace("REJECT", "ACCEPT").encode(),
        '<?xml version="1.0" encoding="ISO-8859-2"?><beans>Łódź</beans>'.encode("iso-8859-2"),
        b"1f.a[0].b : \\t%{MAX_HOPS}\n# c\n",
        b'2<ref bean="w"/><bean/>',
        b'3<bean id="a" class="b"><property name="c" ref="w"/></bean>',
    ]


BEANS = Target(
    check_beans,
    beans_seeds,
    [
        *(f"%{{{name}}}".encode() for name in PLACEHOLDERS),
        *(f'<bean class="{name}"/>'.encode() for name in list(STAND_INS)[:6]),
        *words(
            '<list/> <value/> <props/> <prop/> <ref/> <null/> ·id="warcWriter" ·ref="r" ·name="w" '
            "<!----> [9] \\ \\ud800 \\u0000 &#0; &#x10FFF0;0&#x10FFF1; \U0010fff0٣\U0010fff1 "
            "\r \ufeff hex idna utf-7 [[:a:]] \\Q"
        ),
    ],
)


def check_letter(data: bytes) -> None:
    wording = data.decode(errors="replace")
    # A value that looks like a placeholder must stay as it is.
    filled = letters.fill(wording, dict.fromkeys(letters.PLACEHOLDERS, "\ud800{date}"))
    named = re.findall("|".join(f"\\{{{name}\\}}" for name in letters.PLACEHOLDERS), wording)
    assert filled.count("\ud800") == filled.count("\ud800{date}") == len(named)
    assert letters.fill(wording, {}).split() == wording.split()
    with suppress(Invalid):
        letters.check_placeholders(wording, field="body")
        assert not re.search(r"\{\w{1,60}\}", letters.fill(wording, dict.fromkeys(letters.PLACEHOLDERS, "-")))


LETTERS = Target(
    check_letter,
    lambda: [b"Dear {contact_name},\r\n\r\n{urls_plain}\n{user_phone} {user_email}\n", b"{Date} {{date}} {}"],
    words("{ } {date} {site_name} {0} {date.__class__} \n \r \u2028 ·"),
)
