"""A harvest's settings as crawler-beans, and what of them Heritrix will not honour."""

import re
from dataclasses import dataclass, field
from importlib.resources import files

from harvest_agent.builtin.politeness import politeness_for
from harvest_agent.harvester import Crawl
from harvestry_common.crawler_beans import Filling, check, java
from harvestry_common.crawler_beans.beans import Beans, class_of, make, remove
from harvestry_common.crawler_beans.filling import filled
from harvestry_common.crawler_beans.stand_ins import WRITER_CLASS
from harvestry_common.domains import domain_of, is_address, without_www
from harvestry_common.errors import Invalid
from harvestry_common.identity import software
from harvestry_common.urls import host_of
from harvestry_common.warc.writer import file_prefix

WRITTEN = "written"
"""In the job's folder. The WARC files of all launches go to `warcs` in it."""

# These reach the network by themselves, where neither the address guard nor the bandwidth share is.
_UNGUARDED = ("FetchHTTP2", "BrowserProcessor", "ExtractorChrome", "ExtractorYoutubeDL")
_LOGGING_IN = ("Credential", "FormLoginProcessor")
_MAIL = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)+", re.ASCII)


@dataclass(kw_only=True)
class Configuration:
    beans: str = ""
    seeds: str = ""
    user_agent: str
    has_own_scope: bool
    """The template's rules decide what is in scope, and the profile's do not."""
    retiring_rule: str = "template"
    """What lies behind it when Heritrix retires a queue."""
    logs_in: bool = False
    """The template has credentials of its own."""
    ignored: dict[str, str] = field(default_factory=dict)
    """By setting, why the template takes no notice of it."""
    remarks: list[str] = field(default_factory=list)


def default_template() -> str:
    return files("harvestry_common.crawler_beans").joinpath("default.cxml").read_text(encoding="utf-8")


def configure(crawl: Crawl, tag: str) -> Configuration:
    template = crawl.template or default_template()
    report = check(template)
    report.require_sound("The template")
    has_own_scope = report.has_own_scope
    # Heritrix looks for the names of robots.txt in lower case, and would miss "Harvestry".
    products = f"{software().lower()} heritrix/@VERSION@"
    made = Configuration(
        user_agent=crawl.identity.user_agent(products, crawl.profile.contact),
        has_own_scope=has_own_scope,
        ignored={each.setting: each.reason for each in report.ignored},
    )
    beans = filled(template, filling := _filling(crawl, has_own_scope))
    quotas = [name for name in ("max_domain_documents", "max_domain_bytes") if getattr(filling, name)]
    made.retiring_rule = next((name for name in quotas if name not in made.ignored), "template")
    if not crawl.template:
        _follow_profile(beans, crawl)
    made.remarks = _not_honoured(crawl, made) + _take_control(beans, crawl, tag)
    if crawl.profile.robots == "obey" and any(
        each.setting == "robots" and each.fixed == "ignore" for each in report.ignored
    ):
        made.remarks.insert(0, "It did not obey robots.txt, because the template ignores that.")
    made.logs_in = any(class_of(bean).endswith(_LOGGING_IN) for bean in beans.all())
    made.beans, made.seeds = str(beans), _seeds_file(crawl, has_own_scope)
    return made


def _filling(crawl: Crawl, has_own_scope: bool) -> Filling:
    """The gate holds these limits exactly. Heritrix's own, which count more, would only cut in early."""
    profile, own = crawl.profile, bool(crawl.template)
    return Filling(
        max_domain_documents=profile.max_domain_documents if own and not crawl.domains else 0,
        max_domain_bytes=profile.max_domain_bytes if own and not crawl.domains else 0,
        quota_enforcer=profile.quota_mode == "enforcer",
        max_seconds=profile.max_time if own else 0,
        # A rule that rejects would outweigh `include`. The gate applies every pattern, in linear time.
        traps=() if profile.include else tuple(filter(java.is_tame, profile.exclude)),
        max_hops=profile.max_hops if has_own_scope else 0,
        obey_robots=profile.robots == "obey",
        extract_javascript=profile.guess_links,
        warc_prefix=file_prefix(crawl.name),
        warc_bytes=crawl.warc_bytes,
    )


def _force(beans: Beans, kind: str, **properties: object) -> None:
    for bean in beans.of_class(kind):
        for name, value in properties.items():
            beans.force(bean, name, str(value).lower() if isinstance(value, bool) else str(value))


def _follow_profile(beans: Beans, crawl: Crawl) -> None:
    profile, politeness = crawl.profile, politeness_for(crawl.profile)
    _force(
        beans,
        "DispositionProcessor",
        delayFactor=politeness.delay_factor,
        minDelayMs=int(politeness.min_delay * 1000),
        maxDelayMs=int(politeness.max_delay * 1000),
        respectCrawlDelayUpToSeconds=int(politeness.max_crawl_delay),
    )
    _force(beans, "CrawlController", maxToeThreads=profile.connections)
    _force(beans, "SurtAuthorityQueueAssignmentPolicy", parallelQueues=politeness.connections)
    _force(beans, "SurtAuthorityQueueAssignmentPolicy", deferToPrevious=False)
    # Heritrix counts the first try, and the wait for robots.txt.
    _force(beans, "BdbFrontier", maxRetries=profile.retries + 2)
    _force(beans, "FetchHTTP", soTimeoutMs=profile.timeout * 1000, maxLengthBytes=int(profile.max_bytes))


def _take_control(beans: Beans, crawl: Crawl, tag: str) -> list[str]:
    """What holds whatever the template says. Returns remarks on what it took out."""
    unguarded = [bean for name in _UNGUARDED for bean in beans.of_class(name)]
    beans.drop(unguarded)
    if not beans.of_class("CheckpointService"):
        service = {"id": "checkpointService", "class": "org.archive.crawler.framework.CheckpointService"}
        beans.root.append(make("bean", **service))
    _force(beans, "CrawlController", pauseAtStart=True, runWhileEmpty=True, scratchDir="scratch")
    _force(beans, "CheckpointService", checkpointIntervalMinutes=-1, checkpointsDir="checkpoints")
    _force(beans, "CheckpointService", forgetAllButLatest=True, checkpointOnShutdown=False)
    _force(beans, "BdbModule", dir="state")
    _force(beans, "FetchHTTP", digestContent=True, digestAlgorithm="sha1")
    if crawl.profile.max_file_size:
        _force(beans, "FetchHTTP", maxLengthBytes=int(crawl.profile.max_file_size))
    # Heritrix will not build without these two. The script then sets the user agent that is sent.
    _force(beans, "CrawlMetadata", operatorContactUrl="http://unused.invalid/", jobName=crawl.name)
    _force(beans, "CrawlMetadata", userAgentTemplate="@OPERATOR_CONTACT_URL@")
    contact, identity = crawl.profile.contact, crawl.identity.warcinfo(crawl.profile.contact)
    _force(beans, "CrawlMetadata", operatorFrom=contact if _MAIL.fullmatch(contact) else "")
    for name, value in {"operator": identity["operator"], "organization": identity["publisher"]}.items():
        if value:
            _force(beans, "CrawlMetadata", **{name: value})
    _force_seeds(beans)
    _force_writers(beans, crawl, tag)
    return [
        f"The template's {class_of(bean).rpartition('.')[2]} was not used: it would bypass the address guard."
        for bean in unguarded
    ]


def _force_seeds(beans: Beans) -> None:
    for override in beans.overrides():
        if ".textSource" in override.key:
            remove(override.element)
    for bean in beans.of_class("TextSeedModule"):
        source = make("bean", **{"class": "org.archive.spring.ConfigFile"})
        source.append(make("property", name="path", value="seeds.txt"))
        beans.force(bean, "textSource", source)
        beans.force(bean, "blockAwaitingSeedLines", "-1")


def _force_writers(beans: Beans, crawl: Crawl, tag: str) -> None:
    for bean in beans.of_class("ARCWriterProcessor"):
        bean.set("class", WRITER_CLASS)
    for kind in ("WARCWriterChainProcessor", "WARCWriterProcessor"):
        _force(beans, kind, enabled=True, compress=True, frequentFlushes=True, skipIdenticalDigests=False)
        _force(
            beans,
            kind,
            prefix=file_prefix(crawl.name),
            maxFileSizeBytes=int(crawl.warc_bytes),
            directory=WRITTEN,
        )
        _force(beans, kind, startNewFilesOnCheckpoint=False, maxTotalBytesToWrite=0)
        for bean in beans.of_class(kind):
            beans.unset({(bean, "storePaths"), (bean, "template")})
            bean.append(
                make("property", name="template", value="${prefix}-${timestamp17}-${serialno}-" + tag)
            )
    if not (beans.of_class("WARCWriterChainProcessor") or beans.of_class("WARCWriterProcessor")):
        raise Invalid("The template has no WARC writer. Add %{ARCHIVER_PROCESSOR_BEAN_PLACEHOLDER} to it.")


def _seeds_file(crawl: Crawl, has_own_scope: bool) -> str:
    """A line that starts with a plus widens the scope of a rule that goes by the seeds."""
    lines = list(crawl.seeds)
    if has_own_scope and crawl.profile.scope in ("host", "domain"):
        for seed in crawl.seeds:
            host, site = host_of(seed), without_www(seed.split("/")[2])
            if crawl.profile.scope == "domain" and not is_address(host):
                lines.append(f"+http://{domain_of(host)}")
            else:
                lines += [f"+http://{site}/", *([] if is_address(host) else [f"+http://www.{site}/"])]
    return "".join(f"{line}\n" for line in dict.fromkeys(lines))


def _not_honoured(crawl: Crawl, made: Configuration) -> list[str]:
    profile, remarks = crawl.profile, []
    if profile.mode == "feed":
        remarks.append("Heritrix has no feed mode (mode=feed), so it took the whole scope.")
    if profile.traps == "cut":
        remarks.append("Heritrix does not cut off endless calendars (traps=cut): exclude any that it met.")
    if crawl.template:
        own: list[str] = [name for name in ("robots", "max_hops") if name in made.ignored]
        own += [name for name in ("include", "hops_outside") if made.has_own_scope and getattr(profile, name)]
        remarks.append(
            f"The template decided {', '.join([*own, 'retries'])} and timeout, in place of the settings, and "
            "may have been stricter than the others."
        )
    return remarks
