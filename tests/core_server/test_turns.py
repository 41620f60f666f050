from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import make_url, select

from core_server.accounts.models import Agency
from core_server.database import Database
from core_server.settings import CoreSettings
from harvestry.first_run import await_database, prepare_database


def test_cores_that_start_together_on_an_empty_database_set_it_up_once(empty_database_url, tmp_path, capsys):
    settings = CoreSettings(folder=tmp_path, database=empty_database_url, store_secret="s" * 24)

    with ThreadPoolExecutor(3) as cores:
        list(cores.map(prepare_database, [settings] * 3))

    with closing(Database(empty_database_url)) as database, database.reading() as session:
        assert session.scalars(select(Agency.name)).all() == ["Library"]
    assert capsys.readouterr().err.count("The password for admin") == 1


@pytest.mark.parametrize("stopped", [False, True])
def test_a_core_that_starts_before_its_database_server_waits(postgresql, tmp_path, caplog, stopped):
    url = make_url(postgresql.empty())
    # The server's socket appears in this folder only during the core's first pause.
    late = tmp_path / "late"
    database = url.update_query_dict({"host": str(late)}).render_as_string()
    settings = CoreSettings(folder=tmp_path / "core", database=database, store_secret="s" * 24)
    stop = SimpleNamespace(wait=lambda _: late.symlink_to(url.query["host"]) or stopped)

    assert await_database(settings, stop) is not stopped
    assert "cannot use its database just now" in caplog.text
