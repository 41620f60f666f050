from core_server.quality.assessments import record_assessment
from core_server.quality.indicator import Advice, Unit
from core_server.quality.judging import Finding

ARGUMENTS = {"indicators.name": "shrink"}


def add(library, name):
    finding = Finding(
        name="awkward",
        label=name,
        unit=Unit.COUNT,
        advice=Advice.INVESTIGATE,
        words=name,
        value=2,
        remedy=name,
        urls=[name, f"https://example.org/{name}"],
    )
    result = library.look(1, lambda harvest: harvest.results[0].id)
    with library.database.writing() as session:
        record_assessment(result, [finding], session)
