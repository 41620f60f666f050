"""The one module that imports spyne: it turns a contract into XML Schema, and envelopes into calls."""

import dataclasses
import logging
import sys
import warnings
from contextlib import suppress
from datetime import date, datetime
from enum import StrEnum
from importlib.machinery import ModuleSpec
from types import ModuleType, NoneType
from typing import Any
from uuid import UUID

from lxml import etree

from harvestry_common.errors import Malformed
from wsdl.contract import Contract, Operation, fields_of, from_wire, item_of, optional_of, to_wire
from wsdl.faults import FAULT, SOAP
from wsdl.mtom import PLACEHOLDER, Attachment, Message


class _VendoredSix:
    """spyne's copy of six finds its `moves` through a hook that Python 3.12 removed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.startswith("spyne.util.six.moves") and name in self._importer().known_modules:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._importer().load_module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass

    def _importer(self) -> Any:
        return sys.modules["spyne.util.six"]._importer


sys.meta_path.insert(0, _VendoredSix())

# Python 3.12 complains of spyne's escapes as it compiles them, which some installers leave until now.
with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
    import spyne
    from spyne.interface.wsdl import Wsdl11
    from spyne.protocol.soap import Soap11
    from spyne.server import ServerBase

# spyne logs whole requests that it cannot read.
logging.getLogger("spyne").setLevel(logging.CRITICAL + 1)
logging.getLogger("spyne.protocol.xml.invalid").disabled = True

_SCALARS = {
    str: spyne.Unicode,
    int: spyne.Long,
    float: spyne.Double,
    bool: spyne.Boolean,
    date: spyne.Date,
    datetime: spyne.DateTime,
    Attachment: spyne.ByteArray,
}
_UUID = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_VALIDATED_AT_ONCE = 16 * 1024


class _Soap(Soap11):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._to_unicode_handlers[spyne.DateTime] = self.date_to_unicode

    def base_from_element(self, context: Any, kind: Any, element: etree._Element) -> Any:
        # XML Schema ignores spaces around what is not a string. spyne would read " true" as false.
        return self.from_unicode(kind, (element.text or "").strip())

    def date_to_unicode(self, kind: Any, text: str) -> str:
        return text


class Binding:
    def __init__(self, contract: Contract[Any]) -> None:
        self._contract = contract
        self._types: dict[Any, Any] = dict(_SCALARS)
        fault = type(spyne.Fault)(
            FAULT,
            (spyne.Fault,),
            {
                "__namespace__": contract.namespace,
                "__type_name__": FAULT,
                "_type_info": [("code", self._member(str)), ("explanation", self._member(str))],
            },
        )
        name = contract.interface.__name__
        methods = {each.name: self._method(each, fault) for each in contract.operations.values()}
        self._application = spyne.Application(
            [type(spyne.Service)(f"{name}Service", (spyne.Service,), methods)],
            tns=contract.namespace,
            name=name,
            in_protocol=_Soap(parse_xsi_type=False),
            out_protocol=_Soap(),
        )
        self._server = ServerBase(self._application)
        self._application.transport = "http://schemas.xmlsoap.org/soap/http"
        (schema,) = self.describe("").iterfind("{*}types/{*}schema")
        self._schema = etree.XMLSchema(etree.fromstring(etree.tostring(schema)))

    def _method(self, operation: Operation, fault: Any) -> Any:
        def declared() -> None: ...

        declared.__name__, declared.__doc__ = operation.name, operation.doc or None
        returns = None if operation.returns is NoneType else self._member(operation.returns)
        return spyne.srpc(
            *map(self._member, operation.parameters.values()),
            _args=list(operation.parameters),
            _returns=returns,
            _throws=[fault],
            **({"_out_variable_name": "result"} if returns else {}),
        )(declared)

    def _member(self, kind: Any) -> Any:
        """spyne's default, optional and nillable, would give Java clients a JAXBElement for every field."""
        inner = optional_of(kind)
        item = item_of(inner or kind)
        base = self._type(item or inner or kind)
        member = base.customize(
            min_occurs=0 if item or inner else 1, max_occurs="unbounded" if item else 1, nillable=False
        )
        # Or each use of a restricted string would be declared as a type of its own.
        member.__type_name__, member.__extends__ = base.__type_name__, base.__extends__
        return member

    def _type(self, kind: Any) -> Any:
        if kind not in self._types:
            namespace = self._contract.namespace
            if dataclasses.is_dataclass(kind) and isinstance(kind, type):
                members = [(name, self._member(of)) for name, of in fields_of(kind).items()]
                made = spyne.ComplexModel.produce(namespace, kind.__name__, members)
            elif kind is UUID:
                made = spyne.Unicode(pattern=_UUID, type_name="Uuid")
            else:
                assert issubclass(kind, StrEnum), kind
                made = spyne.Unicode(values=[each.value for each in kind], type_name=kind.__name__)
            made.__namespace__ = namespace
            self._types[kind] = made
        return self._types[kind]

    def describe(self, url: str) -> etree._Element:
        document = Wsdl11(self._application.interface)
        document.build_interface_document(url)
        return etree.fromstring(document.get_interface_document())

    def read(self, message: Message) -> tuple[Any, Operation, list[Any]]:
        """Validate a request. Returns a context for `reply`, the operation and its arguments."""
        operation = self._operation_in(message.envelope)
        protocol = self._application.in_protocol
        context = spyne.MethodContext(self._server, spyne.MethodContext.SERVER)
        context.in_document = (message.envelope, None)
        try:
            self._validate(message.envelope.findall(f"{{{SOAP}}}Body/*")[0])
            protocol.decompose_incoming_envelope(context, protocol.REQUEST)
            (context,) = protocol.generate_method_contexts(context)
            protocol.deserialize(context, protocol.REQUEST)
        except (spyne.Fault, ValueError) as error:
            reason = str(getattr(error, "faultstring", error)).replace(self._qualifier, "")[:400]
            raise Malformed(f"The request does not follow the WSDL. {reason}") from None
        arguments = [
            from_wire(kind, getattr(context.in_object, name), message.attachment)
            for name, kind in operation.parameters.items()
        ]
        if message.attachment and not any(each is message.attachment for each in arguments):
            raise Malformed("The attachment stands where the WSDL has no base64Binary element.")
        return context, operation, arguments

    def _validate(self, call: etree._Element) -> None:
        """Stops at the first mistake. Validating a tree reports them all, in quadratic time."""
        xml = etree.tostring(call, encoding="utf-8", with_tail=False)
        parser: Any = etree.XMLParser(schema=self._schema)
        with suppress(etree.XMLSyntaxError):
            for start in range(0, len(xml), _VALIDATED_AT_ONCE):
                parser.feed(xml[start : start + _VALIDATED_AT_ONCE])
                if parser.feed_error_log.filter_from_errors():
                    break
            parser.close()
        if mistakes := parser.feed_error_log.filter_from_errors():
            raise ValueError(mistakes[0].message)

    def reply(self, context: Any, value: Any) -> Message:
        attachments: list[Attachment] = []
        context.out_object = [_with_byte_lists(to_wire(value, attachments))]
        protocol = self._application.out_protocol
        protocol.serialize(context, protocol.RESPONSE)
        return Message(context.out_document, *attachments)

    @property
    def _qualifier(self) -> str:
        return f"{{{self._contract.namespace}}}"

    def _operation_in(self, envelope: etree._Element) -> Operation:
        body = envelope.find(f"{{{SOAP}}}Body")
        if envelope.tag != f"{{{SOAP}}}Envelope" or body is None or len(body) != 1:
            raise Malformed("Send a SOAP 1.1 Envelope whose Body holds one operation.")
        for header in envelope.iterfind(f"{{{SOAP}}}Header/*"):
            if header.get(f"{{{SOAP}}}mustUnderstand") in ("1", "true"):
                raise Malformed(f"The header {header.tag[:200]} is not understood here. Leave it out.")
        name = body[0].tag.removeprefix(self._qualifier)
        if name == body[0].tag or name not in self._contract.operations:
            raise Malformed(
                f"There is no operation {body[0].tag[:200]}. Those in {self._contract.namespace} are: "
                f"{', '.join(self._contract.operations)}."
            )
        return self._contract.operations[name]


def _with_byte_lists(value: Any) -> Any:
    """spyne takes binary data as a list of blocks."""
    if isinstance(value, dict):
        return {name: _with_byte_lists(each) for name, each in value.items()}
    return [value] if value is PLACEHOLDER else value
