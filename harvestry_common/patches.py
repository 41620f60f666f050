"""What makes a crawl a patch: it fetches named URLs with their redirects and requisites, and no links."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class NamedUrl:
    """Never a seed: an archived script can have any URL noted as missed."""

    url: str
    page: str = ""
    """One that needs it, or links to it."""
    is_requisite: bool = False


@dataclass(frozen=True, kw_only=True)
class PatchPlan:
    urls: list[NamedUrl] = field(default_factory=list)
    permitted: list[str] = field(default_factory=list)
    """The permissions' URL patterns. A page, and wherever it redirects to, must be under one."""
    refused: list[str] = field(default_factory=list)
    """Those of the refusals. No page may redirect to under one."""
    moved_to: list[str] = field(default_factory=list)
    """Where the harvest's seeds led. With offsite=no, these hosts count as the seeds'."""
