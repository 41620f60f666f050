"""A harvest's files, fetched from the store for someone who may see it."""

from uuid import UUID

from core_server.authority import Actor
from core_server.core import Core
from core_server.harvests.finding import get_harvest, result_numbered
from wsdl.asset_store import FileContent, Originals, StoredFile, originals_name
from wsdl.transfers import all_files


def _result_id(core: Core, actor: Actor, harvest_id: int, number: int) -> UUID:
    with core.database.reading() as session:
        return result_numbered(get_harvest(session, actor, harvest_id), number).id


def list_files(core: Core, actor: Actor, harvest_id: int, number: int) -> list[StoredFile]:
    return list(all_files(core.store, _result_id(core, actor, harvest_id, number)))


def list_logs(core: Core, actor: Actor, harvest_id: int, number: int) -> list[tuple[int, StoredFile]]:
    """The logs and reports of a result and of its ancestors, each with its result's number."""
    with core.database.reading() as session:
        lineage = result_numbered(get_harvest(session, actor, harvest_id), number).lineage
        holders = {each.number: each.id for each in lineage if not each.purged}
    return [
        (its_number, file)
        for its_number, holder in holders.items()
        for file in all_files(core.store, holder)
        if file.name.startswith(("logs/", "reports/"))
    ]


def open_originals(core: Core, actor: Actor, harvest_id: int, number: int) -> tuple[str, Originals]:
    """With the name for the file."""
    result = _result_id(core, actor, harvest_id, number)
    return originals_name(result), core.store.fetch_originals(result)


def open_file(core: Core, actor: Actor, harvest_id: int, number: int, name: str) -> FileContent:
    return core.store.fetch_file(_result_id(core, actor, harvest_id, number), name, 0, None)
