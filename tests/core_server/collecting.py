from core_server.collections import pieces
from core_server.collections.adding import add_pieces
from core_server.collections.finding import collection_to_change


def add_harvests(session, actor, collection_id, harvest_ids, label_ids=()):
    """As `add_material` does with whole results, but in the caller's transaction."""
    collection_to_change(session, actor, collection_id, lock=False)
    pieces.check_count(len(harvest_ids))
    results = [pieces.harvest_to_add(session, actor, each) for each in dict.fromkeys(harvest_ids)]
    return add_pieces(session, actor, collection_id, list(map(pieces.whole_of, results)), label_ids)
