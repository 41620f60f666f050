from core_server.authorisations.delegation import delegate
from core_server.authorisations.documents import add_document
from core_server.authorisations.exclusions import add_exclusion
from core_server.authorisations.permissions import add_permission
from core_server.authorisations.recording import create_authorisation
from core_server.letters.models import Channel
from core_server.letters.templates import create_template
from core_server.letters.writing import write_letters

_TEXTS = (
    "title description order_number notes agent_name agent_contact agent_address evidence "
    "special_restrictions copyright_statement file_reference"
)


def add(library, name):
    agency = library.admin.agency_id
    values = dict.fromkeys(_TEXTS.split(), name) | {
        "agent_email": "owner@example.org",
        "order_number": name[:50],
    }
    granted = values | {"patterns": ["*.example.org"], "status": "approved", "quick_pick": name[:32]}
    first = library.do(create_authorisation, agency, granted)
    library.do(add_exclusion, first.id, "example.org/private", name)
    library.do(add_document, first.id, f"{name}.html", b"<h1>A licence</h1>", name)
    second = library.do(add_permission, first.authorisation_id, values | {"patterns": ["sought.example"]})
    library.do(delegate, second.id, None, name)
    template = library.do(
        create_template,
        agency,
        dict.fromkeys(["name", "description", "subject", "body"], name.replace("{", "(")),
    )
    library.do(write_letters, [first.id, second.id], template.id, Channel.PRINT)
