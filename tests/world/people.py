from core_server.accounts import passwords, roles, users
from core_server.administration.agencies import change_agency
from core_server.authority import Privilege, Scope
from tests.curator import PASSWORD


def add(library, name):
    texts = dict.fromkeys(("address", "phone"), name[:40])
    library.do(change_agency, 1, fax=name[:40], **texts)
    role = library.do(
        roles.create_role, name=name, description=name, scopes={Privilege.VIEW_RECORDS: Scope.OWNER}
    )
    library.do(
        users.create_user,
        username="colleague",
        password_hash=passwords.chosen(PASSWORD),
        role_ids=[role.id],
        full_name=name,
        **texts,
    )
