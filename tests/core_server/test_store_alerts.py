"""What administrators hear of a real store's space."""

import os
import shutil
from types import SimpleNamespace

from sqlalchemy import select

from core_server.authority import Privilege, Scope
from core_server.intray.models import Notification
from core_server.storage.watch import SETTLING, watch_space
from tests.digital_asset_store.bench import Bench


def test_each_trouble_is_told_once_with_its_remedy_and_again_when_it_is_over(
    any_library, clock, tmp_path, monkeypatch
):
    library, told = any_library, []
    library.user("curator", Scope.ALL, [Privilege.MANAGE_AGENTS])
    (tmp_path / "second").mkdir()
    store = Bench(tmp_path, second=tmp_path / "second")
    store.min_free, store.warn_free = 100, 1000
    store.restart()

    def news(free, *, later=False):
        clock.time += SETTLING * later
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(total=9000, free=free))
            watch_space(library.database, store.core)
        with library.database.reading() as session:
            found = session.scalars(select(Notification).order_by(Notification.id).offset(len(told))).all()
            told.extend((each.user_id, each.body) for each in found)
            return [each.title for each in found]

    assert news(5000) == []
    assert news(900) == ["The store is running out of space"]
    assert news(800) == news(5000) == news(800, later=True) == []
    assert news(100) == ["The store is full"]
    assert all("add a volume" in body for _, body in told)
    assert news(5000) == []
    assert news(5000, later=True) == ["The store takes files again"]

    (tmp_path / "second").rename(tmp_path / "unmounted")
    assert news(5000) == ["The store cannot use its volume second"]
    assert "Mount it" in told[-1][1]
    (tmp_path / "unmounted").rename(tmp_path / "second")
    assert news(5000) + news(5000, later=True) == ["The alert about the store's volume second is over"]
    monkeypatch.setattr(os, "access", lambda path, mode: path != store.folder)
    assert news(5000) == ["The store cannot use its volume main"]
    assert "read-only" in told[-1][1]
    assert {user for user, _ in told} == {library.admin.user_id}
