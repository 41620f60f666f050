from functools import partial

from core_server.core import Core
from core_server.intray.digests import mail_news
from core_server.intray.mail_trouble import report_mail_trouble
from core_server.intray.purging import purge_messages
from core_server.workflow.duty import Duty


def duties(core: Core) -> list[Duty]:
    return [
        Duty(partial(mail_news, core.database, core.settings.url), 10),
        Duty(partial(report_mail_trouble, core.database), 10),
        Duty(partial(purge_messages, core.database), 3600),
    ]
