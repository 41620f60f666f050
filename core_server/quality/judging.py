"""From a measurement and its limits to advice, as WCT's rules have it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

from core_server.quality.indicator import Advice, Limits, Measurement, Unit
from core_server.quality.installed import Described
from harvestry_common import wording
from wsdl.inspecting import EXAMPLES

LONGEST = 2000

RECOMMENDATIONS = {
    Advice.ARCHIVE: "Nothing looks wrong.",
    Advice.FAILED: "Nothing looks wrong, but not every indicator could be measured.",
    Advice.INVESTIGATE: "Look into this before endorsing it.",
    Advice.DELIST: "The site seems to have stopped changing. Consider ending its schedule.",
    Advice.REJECT: "This is unlikely to be worth keeping.",
}
LABELS = {each: "Not fully assessed" if each is Advice.FAILED else each.capitalize() for each in Advice}


@dataclass(frozen=True, kw_only=True)
class Finding:
    name: str
    label: str
    unit: Unit
    advice: Advice | None
    """None if the indicator does not apply."""
    words: str
    value: float | None = None
    reference: float | None = None
    breach: str = ""
    remedy: str = ""
    urls: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        advice = stored["advice"] and Advice(stored["advice"])
        return cls(**{**stored, "unit": Unit(stored["unit"]), "advice": advice})

    @property
    def warns(self) -> bool:
        return self.advice not in (None, Advice.ARCHIVE)

    @property
    def severity(self) -> int:
        return list(Advice).index(self.advice) if self.advice else -1


def worst(findings: Iterable[Finding]) -> Advice | None:
    return max((each.advice for each in findings if each.advice), key=list(Advice).index, default=None)


def amount(value: float | None, unit: Unit) -> str:
    if value is None:
        return ""
    if unit == Unit.BYTES:
        return wording.size(value)
    if unit == Unit.SECONDS:
        return wording.duration(value)
    return f"{value:,.2f}".rstrip("0").rstrip(".") + ("%" if unit == Unit.PERCENT else "")


def judge(
    name: str, indicator: Described, limits: Limits, measured: Measurement, reference: float | None
) -> Finding:
    value = None if measured.value is None else float(measured.value)
    if value is not None and not math.isfinite(value):
        raise ValueError(f"The value is {value}.")
    advice, breach = (None, "") if value is None else _advice(indicator, limits, value, reference)
    return Finding(
        name=name,
        label=storable(indicator.label),
        unit=indicator.unit,
        advice=advice,
        words=storable(measured.words),
        value=value,
        reference=reference,
        breach=breach,
        remedy=storable(measured.remedy) if advice not in (None, Advice.ARCHIVE) else "",
        urls=[storable(url, 10 * LONGEST) for url in islice(measured.urls, EXAMPLES)],
    )


def failure(name: str, indicator: Described, trouble: str) -> Finding:
    return Finding(
        name=name,
        label=storable(indicator.label),
        unit=indicator.unit,
        advice=Advice.FAILED,
        words=storable(f"It could not be measured. {trouble}"),
        remedy="Assess again. If it fails again, tell the operator, or turn the indicator off.",
    )


def storable(text: object, longest: int = LONGEST) -> str:
    return str(text)[:longest].replace("\0", "").encode(errors="replace").decode()


def _advice(
    indicator: Described, limits: Limits, value: float, reference: float | None
) -> tuple[Advice, str]:
    unit = indicator.unit
    if limits.lowest is not None and value < limits.lowest:
        return Advice.REJECT, f"The lowest expected is {amount(limits.lowest, unit)}."
    if limits.highest is not None and value > limits.highest:
        # That none is expected goes without saying.
        breach = f"The highest expected is {amount(limits.highest, unit)}." if limits.highest else ""
        return indicator.when_high, breach
    if reference is not None:
        for band, change, way in (
            (limits.fall, reference - value, "below"),
            (limits.rise, value - reference, "above"),
        ):
            if band is not None and change * 100 > abs(reference) * band:
                theirs = f"the reference harvest's {amount(reference, unit)}"
                return Advice.INVESTIGATE, f"That is more than {amount(band, Unit.PERCENT)} {way} {theirs}."
    return Advice.ARCHIVE, ""
