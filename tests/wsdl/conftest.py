import pytest

from harvestry_common.serving import listening, routing
from tests.wsdl import wire
from tests.wsdl.mirror import NAME, SECRET, Mirror, MirrorContract, Reflection
from wsdl.client import connect
from wsdl.server import SoapEndpoint


class ServedMirror:
    authorization = wire.basic(NAME, SECRET)

    def __init__(self, contract, port, reflection):
        self.contract, self.port, self.reflection = contract, port, reflection
        self.base_url = f"http://127.0.0.1:{port}"
        self.url = self.base_url + contract.path
        contract.published.write_bytes(wire.request("GET", f"{self.url}?wsdl").body)
        self.client = connect(contract, self.base_url, NAME, SECRET, patience=30)

    def envelope(self, body, header=""):
        return wire.envelope(self.contract, body, header)

    def root(self, operation="digest"):
        body = f"<{operation}><content>{wire.INCLUDE}</content></{operation}>"
        return wire.part("root@test", self.envelope(body))

    def post(self, body, *content_type, **headers):
        return wire.post(self.url, body, self.authorization, *content_type, **headers)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    contract = MirrorContract("mirror", Mirror, "the mirror", tmp_path_factory.mktemp("mirror"))
    reflection, apps = Reflection(), {}
    with listening(routing(apps), "127.0.0.1", 0) as port:
        apps[contract.path] = SoapEndpoint(contract, f"http://127.0.0.1:{port}", reflection.serve)
        yield ServedMirror(contract, port, reflection)
