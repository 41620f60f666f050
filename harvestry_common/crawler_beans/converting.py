"""Making a template of a plain crawler-beans, such as a profile that the Web Curator Tool exported."""

from lxml import etree

from harvestry_common.crawler_beans import placeholders as names
from harvestry_common.crawler_beans.beans import (
    Beans,
    class_of,
    make,
    rejecting_rule,
    remove,
    value_in,
)
from harvestry_common.crawler_beans.placeholders import PLACEHOLDERS, Marked
from harvestry_common.crawler_beans.reading import Element, tidy
from harvestry_common.crawler_beans.stand_ins import WRITER_ID
from harvestry_common.errors import Invalid

_OWNERS = {
    names.BUDGET: "Frontier",
    names.DOCUMENTS: "QuotaEnforcer",
    names.KILOBYTES: "QuotaEnforcer",
    names.SECONDS: "CrawlLimitEnforcer",
    names.HOPS: "TooManyHopsDecideRule",
    names.ROBOTS: "CrawlMetadata",
    names.JAVASCRIPT: "ExtractorHTML",
}
_WRITERS = ("WARCWriterChainProcessor", "ARCWriterProcessor", "NasWARCProcessor")
_WRITER_KEEPS = ("writeRequests", "writeMetadata", "poolMaxActive", "skipIdenticalDigests")


def lacks_any(text: str) -> bool:
    """Whether `with_placeholders` has one to add, required or not."""
    wanted = {*_OWNERS, names.TRAPS, names.WRITER}
    return not wanted <= {use.mark.name for use in Marked(text).uses()}


def with_placeholders(text: str) -> str:
    """Adds those that it lacks, in place of the values that it had. Comments are not kept."""
    present = {use.mark.name for use in Marked(text).uses()}
    beans = Beans(tidy(text))
    if not _ending(beans, "QuotaEnforcer"):
        _add_quota_enforcer(beans)
    for name, ending in _OWNERS.items():
        if name not in present and (owners := _ending(beans, ending)):
            beans.force(owners[0], PLACEHOLDERS[name].sets.rpartition(".")[2], _written(name))
    if names.TRAPS not in present:
        _mark_traps(beans)
    if not present & {names.WRITER, names.WRITER_REFERENCE}:
        _mark_writer(beans)
    etree.indent(beans.root)
    return str(beans)


def _written(name: str) -> str:
    return f"%{{{name}}}"


def _ending(beans: Beans, *endings: str) -> list[Element]:
    return [bean for bean in beans.all() if class_of(bean).endswith(endings)]


def _list_of(beans: Beans, ending: str, name: str) -> Element:
    owners = _ending(beans, ending)
    for owner in sorted(owners, key=lambda bean: bean.get("id") != "scope"):
        if (items := owner.find(f"{{*}}property[@name='{name}']/{{*}}list")) is not None and len(items):
            return items
    raise Invalid(
        f"The file has no {ending} with a list of {name}, so it is no whole crawler-beans. "
        "Begin from Heritrix's default profile.",
        field="text",
    )


def _insert_before(beans: Beans, items: Element, ending: str, new: Element) -> None:
    """Or last, if there is no such item."""
    named = beans.by_name()
    classes = [class_of(named.get(item.get("bean", ""), item)) for item in items]
    place = next((place for place, each in enumerate(classes) if place and each.endswith(ending)), 0)
    beans.insert_after(items[place - 1], new)


def _add_quota_enforcer(beans: Beans) -> None:
    chain = _list_of(beans, "FetchChain", "processors")
    enforcer = make("bean", **{"id": "quotaenforcer", "class": "org.archive.crawler.prefetch.QuotaEnforcer"})
    # A retired queue would keep its URLs out of the log.
    enforcer.append(make("property", name="forceRetire", value="false"))
    beans.root.append(enforcer)
    _insert_before(beans, chain, "FetchDNS", make("ref", bean="quotaenforcer"))


def _mark_traps(beans: Beans) -> None:
    rule = rejecting_rule(make("list", _written(names.TRAPS)))
    _insert_before(
        beans, _list_of(beans, "DecideRuleSequence", "rules"), "PrerequisiteAcceptDecideRule", rule
    )


def _mark_writer(beans: Beans) -> None:
    chain, writers = _list_of(beans, "DispositionChain", "processors"), set(_ending(beans, *_WRITERS))
    settings, named = beans.settings(), beans.by_name()
    in_chain = [(item, bean) for item in chain if (bean := named.get(item.get("bean", ""), item)) in writers]
    kept = {
        f"{WRITER_ID}.{name}": value_in(settings[writer, name])
        for _, writer in in_chain[:1]
        for name in _WRITER_KEEPS
        if (writer, name) in settings
    }
    # This keeps the writer's place, for overrides that count the chain's items.
    beans.insert_after(in_chain[0][0] if in_chain else chain[0], place := make("null"))
    beans.drop(writers)
    place.tail = f"\n{_written(names.WRITER_REFERENCE)}\n"
    remove(place)
    if kept:
        beans.add_overrides(kept)
    beans.root[-1].tail = f"\n  {_written(names.WRITER)}\n"
