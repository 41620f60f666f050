from sqlalchemy.orm import Session

from core_server.accounts.models import Agency
from core_server.database import fetch


def lock_agency(session: Session, agency_id: int) -> Agency:
    """Not its key, which every new row that refers to it has locked: two such transactions would deadlock."""
    agency = fetch(session, Agency, agency_id)
    session.flush()
    session.refresh(agency, with_for_update={"key_share": True})
    return agency
