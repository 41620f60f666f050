"""What importing a file would do, and all that stands in the way. It only reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from sqlalchemy.orm import Session

from core_server.accounts.models import User
from core_server.authority import Actor, InAgency, Privilege
from core_server.importing.addresses import gist
from core_server.importing.entries import Entry, Given, Remark, Remarks, read_entries, with_defaults
from core_server.importing.holdings import Holdings
from core_server.importing.references import GroupChoice, Named, References, owner_called, remembering
from core_server.importing.tables import Table
from core_server.planning.services import MOST_SCHEDULES
from core_server.restrictions.editions import current_rulebook
from core_server.restrictions.listed import listed_warning
from core_server.schedules.timetables import Timetable, describe
from core_server.targets.addresses import check_seed_count
from harvestry_common.errors import Invalid

# These keep the transaction that imports short.
MAX_GROUPS = 100
MAX_LINKS = 30_000


@dataclass
class Draft:
    """A target of the file, with all that its cells name."""

    entry: Entry
    name: str
    agency_id: int
    owner: Named
    default_type: str
    existing_id: int | None = None
    profile: Named = field(default_factory=lambda: Named(0, ""))
    permissions: dict[str, list[Named]] = field(default_factory=dict)
    """Of each seed."""
    schedules: list[Timetable] = field(default_factory=list)
    groups: list[GroupChoice] = field(default_factory=list)

    @property
    def schedule_words(self) -> list[str]:
        return list(map(describe, self.schedules))

    @property
    def permission_names(self) -> list[str]:
        return list(dict.fromkeys(each.name for linked in self.permissions.values() for each in linked))


@dataclass
class Preview:
    drafts: list[Draft] = field(default_factory=list)
    problems: Remarks = field(default_factory=Remarks)
    """Any of these stops the whole import."""
    warnings: Remarks = field(default_factory=Remarks)

    @property
    def new(self) -> list[Draft]:
        return [each for each in self.drafts if not each.existing_id and not each.entry.has_problem]

    @property
    def already_there(self) -> list[Draft]:
        return [each for each in self.drafts if each.existing_id and not each.entry.has_problem]

    @cached_property
    def groups(self) -> list[GroupChoice]:
        return list(dict.fromkeys(group for each in self.new for group in each.groups))


def preview_table(session: Session, actor: Actor, table: Table, defaults: Mapping[str, str]) -> Preview:
    """`defaults` fill the cells that are empty, by column."""
    actor.require(Privilege.CREATE_TARGET)
    preview = Preview()
    preview.problems += [Remark(0, each) for each in table.questions]
    preview.warnings += [Remark(0, each) for each in table.notes]
    if table.questions:
        return preview
    entries = read_entries(table, preview.problems)
    with preview.problems.about(0):
        with_defaults(entries, defaults)
    owner_of = remembering(partial(owner_called, session, actor))
    by_agency: dict[int, list[tuple[Entry, User]]] = {}
    for entry in entries:
        owner = owner_of("")
        with Remarks().about(0):
            owner = owner_of(entry.value("owner"))
        by_agency.setdefault(owner.agency_id, []).append((entry, owner))
    for owned in by_agency.values():
        drafting = _Drafting(session, actor, owned, preview, has_names=bool(table.meaning("name")))
        for entry, owner in owned:
            before = len(preview.problems)
            draft = drafting.draft(entry, owner)
            if "owner" in entry.values and not draft.existing_id:
                with preview.problems.about(entry.values["owner"].row):
                    owner_of(entry.value("owner"))
            entry.has_problem |= len(preview.problems) > before
            preview.drafts.append(draft)
    _check_size(preview)
    preview.drafts.sort(key=lambda each: each.entry.rows[0])
    for remarks in (preview.problems, preview.warnings):
        remarks[:] = sorted(dict.fromkeys(remarks), key=lambda each: each.row)
    return preview


def _check_size(preview: Preview) -> None:
    links = sum(
        len(each.groups) + len(each.schedules) + sum(map(len, each.permissions.values()))
        for each in preview.new
    )
    if len(preview.groups) > MAX_GROUPS or links > MAX_LINKS:
        message = (
            f"An import takes at most {MAX_GROUPS} groups, and {MAX_LINKS:,} memberships, schedules and "
            f"links to permissions in all. This has {len(preview.groups):,} and {links:,}. Split the file."
        )
        preview.problems.append(Remark(0, message))


class _Drafting:
    """For the entries of one agency."""

    def __init__(
        self,
        session: Session,
        actor: Actor,
        owned: Sequence[tuple[Entry, User]],
        preview: Preview,
        *,
        has_names: bool,
    ) -> None:
        agency, entries = owned[0][1].agency, [entry for entry, _ in owned]
        self._actor, self._has_names = actor, has_names
        self._problems, self._warnings = preview.problems, preview.warnings
        self._holdings = Holdings(session, agency.id, entries)
        self._references = References(session, actor, agency)
        self._covering = self._references.covering(url for each in entries for url in each.seeds)
        self._rulebook = current_rulebook(session)
        self._first_with_seed: dict[str, Entry] = {}

    def draft(self, entry: Entry, owner: User) -> Draft:
        draft = Draft(
            entry, entry.name, owner.agency_id, Named(owner.id, owner.username), owner.agency.default_type
        )
        row = entry.rows[0]
        if (entry.seeds or entry.name) and (same := self._holdings.same_as(entry)):
            name = same.name if self._actor.may(Privilege.VIEW_RECORDS, same) else entry.name
            return replace(draft, name=name, existing_id=same.id)
        with self._problems.about(row):
            check_seed_count(len(entry.seeds))
            if not entry.seeds and not entry.has_problem:
                raise Invalid(
                    "It has no seed. Give an address, such as https://example.org/, or remove the row."
                )
            if self._holdings.named(entry.name):
                raise Invalid(
                    f"Another target is called “{entry.name}”, and it has other seeds. Choose another name, "
                    "or add the seeds on that target's page."
                )
        if entry.seeds and not entry.name:
            draft.name = self._holdings.free_name(entry)
            if self._has_names and not entry.has_problem:
                self._warnings.append(
                    Remark(row, f"It has no name, so it is a target of its own, “{draft.name}”.")
                )
        self._resolve(draft)
        self._warn_of_sharing(entry)
        if warning := listed_warning(self._rulebook, list(entry.seeds)):
            self._warnings.append(Remark(row, warning))
        return draft

    def _resolve(self, draft: Draft) -> None:
        entry, find = draft.entry, self._references
        profile = entry.values.get("profile", Given("", 0))
        with self._problems.about(profile.row):
            draft.profile = find.profile(profile.text)
        for url, seed in entry.seeds.items():
            linked = [] if seed.permissions else self._covering[url]
            for given in seed.permissions:
                with self._problems.about(given.row):
                    linked = linked + find.permissions(given.text)
            draft.permissions[url] = list(dict.fromkeys(linked))
        for given in entry.groups:
            with self._problems.about(given.row):
                draft.groups = list(dict.fromkeys(draft.groups + find.groups(given.text)))[: MAX_GROUPS + 1]
        for given in entry.schedules:
            with self._problems.about(given.row):
                if not self._actor.may(Privilege.SCHEDULE_TARGET, InAgency(draft.agency_id, draft.owner.id)):
                    raise Invalid(
                        "You do not have the privilege “schedule target” over it. Leave the schedule out."
                    )
                if (timetable := find.schedule(given.text)) not in draft.schedules:
                    if len(draft.schedules) == MOST_SCHEDULES:
                        raise Invalid(f"A target takes at most {MOST_SCHEDULES} schedules. Remove some.")
                    draft.schedules.append(timetable)

    def _warn_of_sharing(self, entry: Entry) -> None:
        for url, seed in entry.seeds.items():
            first = self._first_with_seed.setdefault(gist(url), entry)
            visible = (
                each
                for each in self._holdings.with_seed(url)
                if self._actor.may(Privilege.VIEW_RECORDS, each)
            )
            if held := next(visible, None):
                self._warnings.append(Remark(seed.row, f"The target “{held.name}” has {url} too."))
            elif first is not entry:
                self._warnings.append(Remark(seed.row, f"The target of row {first.rows[0]} has {url} too."))
