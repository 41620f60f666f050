"""Comparing a restored database with a store that is newer. test_backups.py does it with a real one."""

from types import SimpleNamespace
from uuid import uuid4

from core_server.backups.models import Backup
from core_server.columns import now
from core_server.intray.tray import list_notifications
from core_server.recovery import comparing
from harvestry_common.errors import Malformed, NotFound
from wsdl.backing_up import HeldFile, HeldTogether, HoldingsPage


def test_a_damaged_result_does_not_hold_up_the_comparison(library, monkeypatch, caplog):
    damaged, sound = uuid4(), uuid4()
    holdings = [
        HeldTogether(f"results/{each}", [HeldFile(f"results/{each}/warcs/a.warc.gz", 1, "0" * 64)])
        for each in (damaged, sound)
    ]

    def describe_result(result):
        if result == damaged:
            raise Malformed("Its manifest cannot be read.")
        return SimpleNamespace(purged=False)

    def fetch_holding(path, offset):
        raise NotFound("It was never deposited.")

    store = SimpleNamespace(describe_result=describe_result, fetch_holding=fetch_holding)
    monkeypatch.setattr(comparing, "holdings_from", lambda *_: HoldingsPage(holdings, ""))
    monkeypatch.setattr(library.core, "store", store)
    with library.database.writing() as session:
        session.add(Backup(place="/b", with_store=False, started_at=now(), restored_at=now()))
    comparison = comparing.Comparison(library.core)

    assert [comparison.turn(), comparison.turn()] == [True, False]

    assert str(sound) in library.do(list_notifications).rows[0].body
    assert f"results/{damaged} cannot be compared" in caplog.text
