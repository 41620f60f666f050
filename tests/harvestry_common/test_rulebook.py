"""The indexes behind the lists agree with trying each entry in turn."""

import random

from harvestry_common.expressions import matcher
from harvestry_common.pattern_index import PatternIndex
from harvestry_common.restrictions import Restrictions, SlowDown, Trap
from harvestry_common.rulebook import Rulebook
from harvestry_common.trap_index import TrapIndex
from harvestry_common.url_patterns import Pattern


def address(chance):
    host = ".".join(chance.choices(["www", "a", "ab", "b"], k=chance.randrange(4))) + ".org"
    folders = "".join(f"/{each}" for each in chance.choices(["x", "xy", "y"], k=chance.randrange(4)))
    return host.lstrip(".") + chance.choice(["", "", ":8080"]) + folders


def test_the_index_of_patterns_finds_exactly_those_that_cover_a_url():
    chance = random.Random(4)
    patterns = {Pattern.parse(chance.choice(["", "*."]) + address(chance)) for _ in range(150)}
    index = PatternIndex((each, each) for each in patterns)

    for _ in range(300):
        url = f"{chance.choice(['http', 'https'])}://{address(chance)}/"
        assert set(index.covering(url)) == {each for each in patterns if each.covers(url)}, url


def test_the_index_of_traps_finds_exactly_those_that_match_a_url():
    chance = random.Random(4)
    shapes = [r".*/page{}/.*", r"(?i).*/PAGE{}\b.*", r".*/(tāne|page){}/", r".*[0-9]{{{}}}/", r".*/Ā{}/"]
    traps = [Trap(expression=shape.format(number), reason="") for shape in shapes for number in range(250)]
    index, matchers = TrapIndex(traps), {each: matcher(each.expression) for each in traps}

    for _ in range(60):
        word = chance.choice(["page", "Page", "t%C4%81ne", "%C4%80"])
        url = f"https://example.org/{word}{chance.randrange(300)}/"
        assert set(index.matching(url)) == {each for each in traps if matchers[each](url)}, url


def test_the_longest_of_a_hosts_rests_holds():
    rests = {"*.example.org": 2, "shop.example.org": 5}
    slow_downs = [SlowDown(pattern=site, seconds=rest, reason="") for site, rest in rests.items()]
    rulebook = Rulebook(Restrictions(slow_downs=slow_downs))

    hosts = ("example.org", "www.shop.example.org", "notexample.org")
    assert list(map(rulebook.rest_for, hosts)) == [2, 5, 0]
