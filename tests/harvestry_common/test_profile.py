import pytest

from harvestry_common import wording
from harvestry_common.errors import BadSetting
from harvestry_common.profile import from_assignments, make_profile, parse_assignments


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_documents", "100,000", 100_000),
        ("max_documents", " 1 000 000 ", 1_000_000),
        ("max_bytes", "1.5gb", 1_500_000_000),
        ("max_bytes", "1,500 MB", 1_500_000_000),
        ("max_bytes", "2 GiB", 2**31),
        ("max_bytes", "999999999999999999", 999_999_999_999_999_999),
        ("max_bytes", "0", 0),
        ("max_time", "7 Days", 604_800),
        ("max_time", "3,600", 3600),
        ("politeness", " NONE", "none"),
        ("offsite", "No", False),
    ],
)
def test_settings_are_read_as_people_type_them(name, typed, value):
    assert getattr(make_profile({name: typed}), name) == value


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("max_documents", "1.000"),
        ("max_documents", "1,5"),
        ("max_documents", "-1"),
        ("max_hops", "9" * 40),
        ("max_bytes", "1,5 GB"),
        ("max_bytes", "1.500 MB"),
        ("max_bytes", "10 GB or so"),
        ("max_time", "1.5h"),
        ("scope", "everywhere"),
    ],
)
def test_an_unclear_value_is_refused_by_name(name, typed):
    with pytest.raises(BadSetting, match=f"The setting {name} cannot be") as refusal:
        make_profile({name: typed})
    assert refusal.value.field == name


def test_an_unknown_setting_is_refused_with_the_choices():
    with pytest.raises(BadSetting, match=r"no setting called 'polite'.*politeness"):
        parse_assignments(["polite=yes"])


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "0 s"), (59.6, "1 min"), (61, "1 min 1 s"), (3605, "1 h"), (604_800, "7 d"), (90_000, "1 d 1 h")],
)
def test_a_duration_has_its_two_largest_units(seconds, words):
    assert wording.duration(seconds) == words


@pytest.mark.parametrize("line", ["*.pdf", "(?<=a)b", "a\x01b", "a" * 1001])
def test_an_expression_that_cannot_be_used_is_refused_by_its_line(line):
    with pytest.raises(BadSetting, match="exclude cannot be used: line 3, ") as refusal:
        make_profile({"exclude": f".*/calendar/.*\r\n\r\n{line}\r\n"})
    assert refusal.value.field == "exclude"


def test_expressions_are_kept_as_typed_from_the_command_line_to_the_agent():
    typed = (r"(?i).*\.PDF", r".*\?a=b,'c'&d=[0-9]{1,3}", ".*/māori/.*")
    profile = parse_assignments([*(f"exclude={each}" for each in typed), "offsite=no", "max_bytes=1.5gb"])

    assert (profile.exclude, profile.include) == (typed, ())
    assert from_assignments(profile.assignments()) == profile
    assert make_profile(profile.model_dump(mode="json")) == profile


@pytest.mark.parametrize(("typed", "rate"), [("500kB", 500_000), ("500 kB/s", 500_000), ("8 Mbit/s", 10**6)])
def test_max_rate_is_typed_as_the_bandwidth_tables_limits_are(typed, rate):
    assert make_profile({"max_rate": typed}).max_rate == rate


@pytest.mark.parametrize("expression", ["/calendar/", r"\.pdf$", "example.org/.*", "www.*"])
def test_an_expression_that_no_whole_address_can_match_is_refused(expression):
    with pytest.raises(BadSetting, match=r"Put \.\* before it"):
        make_profile({"exclude": expression})


@pytest.mark.parametrize("expression", [".*/a", "^https://a/.*", "(?i)HTTP.*", r"\S+", "ftp.*|h.*", "[^?]*"])
def test_an_expression_that_can_match_is_taken(expression):
    assert make_profile({"exclude": expression}).exclude == (expression,)
