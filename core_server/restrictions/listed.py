"""What the lists mean for the seeds of a target, in words for its curator."""

from collections.abc import Sequence

from harvestry_common.rulebook import Rulebook


def listed_refusal(rulebook: Rulebook, seeds: Sequence[str]) -> str | None:
    """A harvest goes ahead while any of its seeds may be fetched."""
    if not seeds or not (refusal := rulebook.refusal(seeds[0])) or not all(map(rulebook.refusal, seeds)):
        return None
    others = " Its other seeds are listed too." if seeds[1:] else ""
    return f"{seeds[0]} may not be harvested: {refusal.cause}. {refusal.remedy}{others}"


def listed_warning(rulebook: Rulebook, seeds: Sequence[str]) -> str | None:
    """Of a harvest that would not start, or would go without some of its seeds."""
    listed = [(seed, refusal) for seed in seeds if (refusal := rulebook.refusal(seed))]
    if len(listed) in (0, len(seeds)):
        return listed_refusal(rulebook, seeds)
    seed, refusal = listed[0]
    others = f" Of its {len(seeds):,} seeds, {len(listed):,} are listed." if listed[1:] else ""
    return f"The seed {seed} will be left out: {refusal.cause}.{others}"
