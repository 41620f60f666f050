"""Errors as typed SOAP faults, and back."""

from lxml import etree

from harvestry_common.errors import HarvestryError, error_for
from wsdl.contract import to_wire

SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
FAULT = "HarvestryFault"


def fault_envelope(namespace: str, error: HarvestryError) -> etree._Element:
    message = to_wire(str(error), [])
    envelope = etree.Element(f"{{{SOAP}}}Envelope", nsmap={"soap": SOAP, "tns": namespace})
    fault = etree.SubElement(etree.SubElement(envelope, f"{{{SOAP}}}Body"), f"{{{SOAP}}}Fault")
    etree.SubElement(fault, "faultcode").text = "soap:Client" if error.status < 500 else "soap:Server"
    etree.SubElement(fault, "faultstring").text = message
    # Generated clients raise a typed exception only when the detail holds the declared element.
    detail = etree.SubElement(etree.SubElement(fault, "detail"), f"{{{namespace}}}{FAULT}")
    etree.SubElement(detail, f"{{{namespace}}}code").text = error.code
    etree.SubElement(detail, f"{{{namespace}}}explanation").text = message
    return envelope


def error_in(envelope: etree._Element) -> HarvestryError | None:
    fault = envelope.find(f"{{{SOAP}}}Body/{{{SOAP}}}Fault")
    if fault is None:
        return None
    code = fault.findtext(f"detail/{{*}}{FAULT}/{{*}}code", "")
    return error_for(code, fault.findtext("faultstring", ""))
