from sqlalchemy import select

from core_server.events.models import Event


def events_of(session, results):
    return session.scalars(select(Event).where(Event.result_id.in_(list(results))).order_by(Event.id)).all()
