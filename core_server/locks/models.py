from sqlalchemy import String
from sqlalchemy.orm import Mapped, mapped_column

from core_server.columns import Base


class NamedLock(Base):
    __tablename__ = "named_locks"

    name: Mapped[str] = mapped_column(String(40), primary_key=True)
