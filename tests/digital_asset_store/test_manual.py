import re
from pathlib import Path

from harvestry_common import errors
from tests.digital_asset_store.stores import SECRET
from wsdl.publishing import CONTRACTS

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("interfaces/soap.md", "interfaces/api.md", "architecture/exploring.md", "operating/batch.md")
PAGES += ("operating/fixity.md", "operating/archives.md")
MANUAL = "".join((DOCS / name).read_text("utf-8") for name in PAGES)


def test_the_example_in_the_manual_works(store, monkeypatch, capsys):
    monkeypatch.setenv("STORE_URL", store.base_url)
    monkeypatch.setenv("STORE_SECRET", SECRET)

    exec(re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1], {})

    assert capsys.readouterr().out == "b'archive'\n"


def test_the_manual_names_every_operation_with_its_arguments_and_every_fault():
    calls = [each for contract in CONTRACTS for each in contract.operations.values()]
    names = [f"`{call.name}({', '.join(call.parameters)})`" for call in calls]
    names += [f"`{kind.code}`" for kind in vars(errors).values() if hasattr(kind, "code")]

    assert [name for name in names if name not in MANUAL.replace("?", "")] == []
