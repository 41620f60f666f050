from sqlalchemy import select

from core_server.annotations.services import annotate
from core_server.authorisations.models import Authorisation
from core_server.database import fetch
from core_server.harvests.marking import set_flag
from core_server.harvests.models import Harvest
from core_server.harvests.starting import harvest_now
from core_server.targets.models import Target

ARGUMENTS = {"chapter": "start", "folder": "logs"}


def add(library, name):
    harvest = library.do(harvest_now, 1).id
    library.deliver(*library.start(harvest))
    library.register(version=name)
    library.do(harvest_now, 1)
    library.do(set_flag, harvest, 1)
    with library.database.writing() as session:
        first = session.scalar(select(Harvest).order_by(Harvest.id))
        ARGUMENTS["result_id"] = first.results[0].id
        for subject in (first, fetch(session, Target, 1), fetch(session, Authorisation, 1)):
            annotation = annotate(session, library.admin, subject, name, alert=True)
            ARGUMENTS[f"{subject.__tablename__}.annotation_id"] = annotation.id
