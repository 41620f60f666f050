import re
from pathlib import Path

import pytest
from lxml import etree

from harvestry_common import errors
from tests.digital_asset_store.stores import SECRET
from wsdl.publishing import CONTRACTS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/interfaces/soap.md").read_text("utf-8")


def test_the_example_in_the_manual_works(store, monkeypatch, capsys):
    monkeypatch.setenv("STORE_URL", store.base_url)
    monkeypatch.setenv("STORE_SECRET", SECRET)

    exec(re.search("```python\n(.*?)```", MANUAL, re.DOTALL)[1], {})

    assert capsys.readouterr().out == "b'archive'\n"


def test_the_manual_names_every_fault():
    codes = [kind.code for kind in vars(errors).values() if hasattr(kind, "code")]

    assert [code for code in codes if f"`{code}`" not in MANUAL] == []


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract.name)
def test_each_wsdl_is_in_the_manual_and_describes_every_operation(contract):
    wsdl = etree.parse(ROOT / "wsdl" / f"{contract.name}.wsdl")
    operations = wsdl.iterfind("{*}portType/{*}operation")
    described = {each.get("name") for each in operations if each.findtext("{*}documentation")}

    assert described == set(contract.operations)
    assert f"/wsdl/{contract.name}.wsdl)" in MANUAL
