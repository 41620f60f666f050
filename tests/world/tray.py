"""A task, a notification, a message, a reason, a flag and a second profile."""

from core_server.accounts.services import user_of
from core_server.authority import Privilege
from core_server.intray.telling import notify, raise_task
from core_server.mail.outbox import send_mail
from core_server.profiles.services import change_profile, create_profile
from core_server.system.configuring import set_parameters
from core_server.system.flags import create_flag
from core_server.system.reasons import create_reason


def add(library, name):
    agency_id = library.admin.agency_id
    library.do(create_reason, agency_id, name=name)
    library.do(create_flag, agency_id, name=name[:60], colour="#ffffff")
    library.do(set_parameters, {"busy_day": 8})
    profile = library.do(create_profile, agency_id, name=name, description=name, settings={})
    library.do(change_profile, profile.id, settings={"politeness": "polite", "exclude": [r".*\.pdf"]})
    with library.database.writing() as session:
        mail = send_mail(session, agency_id, ["publisher@example.org"], name, name)
        notify(session, [user_of(session, library.admin)], name, name, "/outbox")
        raise_task(
            session, mail, "check", over=mail, privilege=Privilege.SEND_LETTERS, title=name, path="/outbox"
        )
