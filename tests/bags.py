"""Checking a bag with other people's tools and schemas."""

import subprocess
import sys
from functools import cache

from lxml import etree

from digital_asset_store import mets, premis

NAMESPACES = mets.NAMESPACES | premis.NAMESPACES


@cache
def schema_at(path):
    document = etree.parse(path)
    for each in document.iterfind("{*}import"):
        each.set("schemaLocation", "xlink.xsd")
    return etree.XMLSchema(document)


class Bag:
    """A valid one."""

    def __init__(self, path, schemas):
        subprocess.run([sys.executable, "-m", "bagit", "--validate", "--quiet", path], check=True)
        self.path, self.data = path, path / "data"
        self._documents = [etree.parse(self.data / name) for name in ("METS.xml", "PREMIS.xml")]
        for document, name in zip(self._documents, ("mets.xsd", "premis.xsd"), strict=True):
            schema_at(schemas / name).assertValid(document)
        for kind in ("Object", "Agent"):
            linked = self.texts(f"premis:linking{kind}IdentifierValue")
            assert set(linked) <= set(self.texts(f"premis:{kind.lower()}IdentifierValue"))

    def texts(self, path):
        """In the METS, and then the PREMIS."""
        found = (each for it in self._documents for each in it.xpath(f"//{path}", namespaces=NAMESPACES))
        return [each if isinstance(each, str) else each.text for each in found]
