"""The settings of one harvest: what `--set` and the harvest form choose, and every harvester obeys."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, ValidationError

from harvestry_common.amounts import Count, Seconds, Size
from harvestry_common.errors import BadSetting
from harvestry_common.expressions import Expressions

LIST_SETTINGS = ("exclude", "include")


def _word(value: str) -> str:
    return value.strip().lower()


_AnyCase = BeforeValidator(lambda value: _word(value) if isinstance(value, str) else value)


class Profile(BaseModel):
    """In every limit, 0 means none."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

    harvester: Annotated[str, _AnyCase] = Field("builtin", description="The harvester that does the crawl.")
    scope: Annotated[Literal["page", "folder", "host"], _AnyCase] = Field(
        "folder", description="Take the seed alone, all that is in or under its folder, or its whole host."
    )
    offsite: bool = Field(
        True, description="Fetch images, styles and scripts that the pages take from other hosts."
    )
    politeness: Annotated[Literal["polite", "medium", "aggressive", "none"], _AnyCase] = Field(
        "medium", description="How long to pause between requests to one host."
    )
    robots: Annotated[Literal["obey", "ignore"], _AnyCase] = Field(
        "obey", description="Whether robots.txt binds the harvest."
    )
    max_documents: Count = Field(100_000, description="Stop after this many documents.")
    max_bytes: Size = Field(ByteSize(10**10), description="Stop after this much has been downloaded.")
    max_time: Seconds = Field(7 * 86400, description="Stop after crawling for this long.")
    max_hops: Count = Field(20, description="Follow links no further than this from a seed.")
    exclude: Expressions = Field(
        (), description=r"Leave out URLs that match one of these regular expressions in full, as in .*\.pdf."
    )
    include: Expressions = Field(
        (), description="Take linked URLs that match one of these in full, even if out of scope or excluded."
    )
    contact: str = Field(
        "",
        pattern=r"^[ -~]{0,200}$",
        description="A web or mail address, sent in the User-Agent so that owners can reach you.",
    )

    def assignments(self) -> list[tuple[str, str]]:
        """Names and values as text, a list's name once for each item. `from_assignments` reads them back."""
        return [
            (name, str(item))
            for name, value in self.model_dump(mode="json").items()
            for item in (value if name in LIST_SETTINGS else [value])
        ]


def make_profile(settings: Mapping[str, object]) -> Profile:
    try:
        return Profile.model_validate(settings)
    except ValidationError as errors:
        error = errors.errors()[0]
        name = str(error["loc"][0])
        reason = error["msg"].removeprefix("Value error, ")
        if error["type"] == "extra_forbidden":
            message = f"There is no setting called {name!r}. Choose from: {', '.join(Profile.model_fields)}."
        elif name in LIST_SETTINGS:
            message = f"The setting {name} cannot be used: {reason}."
        else:
            message = f"The setting {name} cannot be {error['input']!r}: {reason[0].lower()}{reason[1:]}."
        raise BadSetting(message, field=name) from None


def gather_assignments(assignments: Iterable[tuple[str, str]]) -> dict[str, str | list[str]]:
    """A list's name may be repeated. Of any other, the last value counts."""
    settings: dict[str, str | list[str]] = {}
    lists: dict[str, list[str]] = {}
    for name, value in assignments:
        if name in LIST_SETTINGS:
            lists.setdefault(name, []).append(value)
        settings[name] = lists.get(name, value)
    return settings


def from_assignments(assignments: Iterable[tuple[str, str]]) -> Profile:
    return make_profile(gather_assignments(assignments))


def parse_assignments(assignments: Iterable[str]) -> Profile:
    """Read `KEY=VALUE` words, as `--set` takes them."""
    pairs = []
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise BadSetting(f"--set takes KEY=VALUE, such as politeness=polite, not {assignment!r}.")
        pairs.append((_word(key).replace("-", "_"), value.strip()))
    return from_assignments(pairs)
