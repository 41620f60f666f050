"""Checking, filling and converting templates. tests/system/test_templates.py runs them in Heritrix."""

import re

import pytest

from harvestry_common.crawler_beans import Filling, check, fill, java
from harvestry_common.crawler_beans.beans import LIST_RULE, Beans, class_of, value_in
from harvestry_common.crawler_beans.converting import with_placeholders
from harvestry_common.crawler_beans.masking import without_secrets
from harvestry_common.crawler_beans.placeholders import PLACEHOLDERS
from harvestry_common.crawler_beans.reading import MOST_BYTES, decode, read_file
from harvestry_common.crawler_beans.stand_ins import STAND_INS
from harvestry_common.errors import Invalid, Malformed, TooLarge
from tests.crawler_beans import OPTIONAL, ORDER, plain, template, with_every_nas_class

TRAPS = "%{CRAWLERTRAPS_PLACEHOLDER}"
WRITER = "%{ARCHIVER_PROCESSOR_BEAN_PLACEHOLDER}"


def values_in(text):
    return {name: value_in(element) for (_, name), element in Beans(text).settings().items()}


def faults_in(text):
    return " ".join(map(str, check(text).faults))


def ignored_in(text):
    return {each.setting: each.reason for each in check(text).ignored}


@pytest.mark.parametrize("sign", ["%", ""])
@pytest.mark.parametrize(("enforcer", "budget", "quota"), [(True, "-1", "500"), (False, "500", "-1")])
def test_every_placeholder_is_filled_in_both_spellings_and_quota_modes(sign, enforcer, budget, quota):
    text = re.sub(r"%(?=\{[A-Z])", sign, template(OPTIONAL))
    filling = Filling(
        max_domain_documents=500,
        max_domain_bytes=10240,
        quota_enforcer=enforcer,
        max_seconds=60,
        max_hops=3,
        obey_robots=False,
        extract_javascript=False,
        warc_prefix="news ${x}",
        warc_bytes=5000,
    )

    filled = fill(text, filling)

    assert not check(text).faults
    assert not [name for name in PLACEHOLDERS if name in filled]
    wanted = {
        "queueTotalBudget": budget,
        "groupMaxFetchSuccesses": quota,
        "groupMaxAllKb": "11",
        "maxTimeSeconds": "60",
        "maxHops": "3",
        "robotsPolicyName": "ignore",
        "extractJavascript": "false",
        "compress": "true",
        "prefix": "news---x-",
        "maxFileSizeBytes": "5000",
        "description": "Sites of Århus",
        "surtsDumpFile": "${launchId}/surts.dump",
    }
    assert values_in(filled).items() >= wanted.items()


def test_no_limit_is_written_as_heritrix_spells_it():
    values = values_in(fill(template(OPTIONAL), Filling(max_hops=0)))

    names = ("queueTotalBudget", "groupMaxFetchSuccesses", "groupMaxAllKb", "maxTimeSeconds", "maxHops")
    assert [values[name] for name in names] == ["-1", "-1", "-1", "0", "2147483647"]


def test_traps_stay_text_in_the_xml_and_to_spring():
    traps = [r".*\?a=1&b=</value>]]>", ".*#{2}", r".*\${2}", f".*{WRITER}"]

    beans = Beans(fill(template(), Filling(traps=traps)))

    assert [each.text for each in beans.of_class("MatchesListRegexDecideRule")[0].iter("{*}value")][1:] == [
        traps[0],
        ".*##{''}{2}",
        r".*\$#{''}{2}",
        r".*%\{ARCHIVER_PROCESSOR_BEAN_PLACEHOLDER}",
    ]


@pytest.mark.parametrize(
    ("ours", "javas"),
    [
        (r"(?i).*\.pdf{1,2}\x{e9}[]a][^]]", r"(?i).*\.pdf{1,2}\x{e9}[]a][^]]"),
        (r"(?P<my_name>a){b}\Q{[\E", r"(?:a)\{b}\Q{[\E"),
        (r"[[:digit:][:^alpha:]&&[]", r"[\p{Digit}[^\p{Alpha}]\&\&\[]"),
        (r"\p{Greek}\p{^Lu}", r"\p{IsGreek}\P{Lu}"),
    ],
)
def test_patterns_are_put_in_javas_dialect(ours, javas):
    assert java.pattern(ours) == javas


def test_property_lists_are_read_as_java_reads_them():
    text = "# a=1\n  ! b=2\n c = 3\\\n    4\nd:\\u00e9\\=\n\ne f"

    assert list(java.properties(text)) == [(2, "c", "34"), (4, "d", "é="), (6, "e", "f")]


def test_traps_in_a_rule_that_accepts_get_one_that_rejects():
    text = template("scope.rules[4].enabled=true").replace('value="REJECT"', 'value="ACCEPT"')

    beans = Beans(fill(text, Filling(traps=[".*trap"])))

    accepting, rejecting = beans.of_class("MatchesListRegexDecideRule")
    assert "trap" not in "".join(accepting.itertext())
    assert (value_in(rejecting[0]), rejecting.findtext(".//{*}value")) == ("REJECT", ".*trap")
    assert "scope.rules[5].enabled" in {each.key for each in beans.overrides()}
    assert "does not reject" in str(check(text).warnings[0])


@pytest.mark.parametrize("name", [name for name, each in PLACEHOLDERS.items() if each.required])
def test_a_missing_placeholder_is_named(name):
    (fault,) = check(template().replace(f"%{{{name}}}", "")).faults

    assert f"{name} is missing." in fault.message


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (
            TRAPS,
            f"<!-- {TRAPS} -->",
            "Line 39: The required placeholder CRAWLERTRAPS_PLACEHOLDER is missing: it",
        ),
        ("frontier.queue", "# frontier.queue", "only in a comment"),
        ("SUCCES_", "SUCCESS_", "Did you mean %{QUOTA_ENFORCER_GROUP_MAX_FETCH_SUCCES_PLACEHOLDER}?"),
        ("minDelayMs=0", "minDelayMs={max_hops}", "Line 14: {max_hops} is an unknown placeholder. Did you"),
        ("minDelayMs=0", "minDelayMs={OUR_DELAY}", "{OUR_DELAY} is an unknown placeholder. Write a value"),
        (WRITER, f"{WRITER}%{{MAX_HOPS}}", "MAX_HOPS is misplaced"),
        (WRITER, f"{WRITER}{TRAPS}", "CRAWLERTRAPS_PLACEHOLDER is misplaced"),
        (TRAPS, f"{TRAPS}{WRITER}", "ARCHIVER_PROCESSOR_BEAN_PLACEHOLDER is misplaced"),
        (WRITER, WRITER * 2, "more than once"),
        ("minDelayMs=0", "minDelayMs=0\n" * 5000, "more than 5,000 overrides"),
        (TRAPS, TRAPS * 11, "more than 10 times"),
        (TRAPS, TRAPS * 1001, "more than 1,000 placeholders"),
        (WRITER, f'{WRITER}<bean id="warcWriter" class="java.lang.Object"/>', "two beans called warcWriter"),
        ('<ref bean="fetchDns"/>', '<ref bean="fetchDNS"/>', "no bean called fetchDNS"),
        ("disposition.min", "dispositon.min", "Line 14: The override dispositon.minDelayMs"),
        (WRITER, f'{WRITER}<import resource="more.xml"/>', "would read another file"),
        ("http://www.springframework.org/schema/beans/spring", "http://schemas.example/", "would fetch"),
        ("<beans ", '<!DOCTYPE beans [<!ENTITY a SYSTEM "absent.txt">]><beans ', "Line 2: A DOCTYPE"),
        (TRAPS, f"<value>a&b</value>{TRAPS}", "Line 39: This is not well-formed XML"),
        (TRAPS, TRAPS + " " * MOST_BYTES, "larger than 500.0 kB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named_with_its_line(old, new, words):
    assert words in faults_in(template().replace(old, new))


@pytest.mark.parametrize(
    ("text", "words"), [("", "empty"), (ORDER, "Heritrix 1"), ("<html/>", "not a crawler")]
)
def test_other_files_are_told_apart(text, words):
    assert words in faults_in(text)


def test_what_stock_heritrix_lacks_is_a_warning():
    beans = '<bean class="org.example.Ours"/><bean class="org.archive.modules.extractor.ExtractorCss"/>'

    report = check(template("fetchHttp.soTimeoutMS=5\n# a.b=%{MAX_HOPS}", beans))

    said = " ".join(map(str, report.warnings))
    assert not report.faults
    assert "no class org.example.Ours. Each agent's Heritrix needs its jar" in said
    assert "no class org.archive.modules.extractor.ExtractorCss" in said
    assert "no property soTimeoutMS. Did you mean soTimeoutMs?" in said
    assert "MAX_HOPS is only in a comment" in said


def test_ignored_settings_are_those_whose_placeholder_has_no_effect():
    always = {"include", "hops_outside", "retries", "timeout"}

    assert set(ignored_in(template(OPTIONAL))) == always
    assert set(ignored_in(template())) == always | {"max_hops", "robots"}
    assert "MAX_TIME_SECONDS_PLACEHOLDER" in str(check(template()).notes[1])
    assert "is 60." in ignored_in(template("crawlLimiter.maxTimeSeconds=60"))["max_time"]
    outweighed = ignored_in(template(f"{OPTIONAL}scope.rules[2].maxHops=4"))
    assert outweighed["max_hops"] == "An override outweighs %{MAX_HOPS}, and maxHops is 4."


def test_each_nas_class_is_reported_and_swapped_with_its_own_properties():
    report, filled = check(with_every_nas_class()), fill(with_every_nas_class(), Filling())

    assert not report.faults and not report.warnings
    assert {each.message.split()[0] for each in report.stand_ins} == set(STAND_INS)
    assert not re.search("netarkivet|DeDuplicator|UMBRA|arcWriter\\.|MetadataRecordBuilder", filled)
    (moved,) = (each for each in Beans(filled).overrides() if each.key.startswith("fetchProcessors"))
    assert (moved.key, class_of(moved.bean).rpartition(".")[2]) == (
        "fetchProcessors.processors[5].enabled",
        "ExtractorJS",
    )


@pytest.mark.parametrize("name", ["default_orderxml.xml", "frontpages.xml"])
def test_netarchivesuites_own_templates_are_sound(samples, name):
    report = check(read_file(samples / "nas" / name))

    assert not report.faults and not report.warnings
    assert "Harvestry deduplicates" in str(report.stand_ins)
    assert ("robots", "ignore") in {(each.setting, each.fixed) for each in report.ignored}


def test_an_obsolete_template_is_refused(samples):
    text = read_file(samples / "nas" / "crawler-beans_with_placeholders.cxml")

    assert "%{QUOTAENFORCER_PLACEHOLDER} is an unknown placeholder" in faults_in(text)
    with pytest.raises(Malformed, match="unknown placeholder"):
        fill(text, Filling())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_is_read_however_an_editor_saved_it(encoding, newline):
    assert decode(template().replace("\n", newline).encode(encoding)) == template()


def test_a_declared_encoding_is_followed_and_other_bytes_are_refused():
    polish = template().replace("Århus", "Łódź")

    assert decode(polish.replace("UTF-8", "ISO-8859-2").encode("iso-8859-2")) == polish
    with pytest.raises(Malformed, match="not text"):
        decode(bytes(range(256)))
    with pytest.raises(TooLarge):
        decode(b" " * 3 * MOST_BYTES)


def test_a_plain_file_gets_every_placeholder_and_keeps_the_rest():
    text = with_placeholders(
        plain("scope.rules[2].maxHops=4\ndispositionProcessors.processors[2].maxDelayMs=9")
    )

    report, filled = check(text), fill(text, Filling(max_hops=6))

    assert not report.faults and not report.warnings and not report.notes
    assert values_in(filled).items() >= {"maxHops": "6", "compress": "true", "maxDelayMs": "9"}.items()
    assert "HttpResponseRecordBuilder" in filled and "HttpRequestRecordBuilder" not in filled
    assert not check(with_placeholders(text)).faults
    with pytest.raises(Invalid, match="no whole crawler-beans"):
        with_placeholders('<beans xmlns="http://www.springframework.org/schema/beans"/>')


def test_only_patterns_that_java_reads_and_matches_quickly_are_tame():
    tame = [r".*\.(pdf|zip)", r".*/calendar/.*", r"https?://[^/]+/a/\d{4}/.*"]
    wild = [r".*(/.*){12,}\.pdf", "(a|b)*", ".*a.*b.*c", r"\p{Any}", r"a\C", r"\123", "a?" * 30]
    assert list(filter(java.is_tame, tame + wild)) == tame


def test_passwords_are_masked_wherever_a_template_keeps_them():
    beans = """<bean id="form" class="a.HtmlFormCredential"><property name="formItems"><map>
<entry key="pw" value="sesame"/></map></property><property name="loginUri" value="http://u:sesame@a.test/in"/>
<property name="loginPassword"><value>sesame</value></property></bean><!-- sesame -->"""

    masked = without_secrets(fill(template("fetchHttp.httpProxyPassword=sesame", beans), Filling()))

    assert "sesame" not in masked
    assert "http://[masked]@a.test/in" in masked


def test_a_rule_that_would_need_the_traps_copied_without_end_is_a_fault():
    beans = f"""<bean id="r" class="{LIST_RULE}"><property name="regexList"><list>{TRAPS}</list></property>
</bean><bean id="many"><property name="rules"><list>{'<ref bean="r"/>' * 5000}</list></property></bean>"""

    assert "is used more than 10 times" in faults_in(template("", beans))
