from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import select

from core_server.accounts.models import Agency
from core_server.database import Database
from core_server.settings import CoreSettings
from harvestry.first_run import prepare_database


def test_cores_that_start_together_on_an_empty_database_set_it_up_once(empty_database_url, tmp_path):
    settings = CoreSettings(folder=tmp_path, database=empty_database_url, store_secret="s" * 24)

    with ThreadPoolExecutor(3) as cores:
        list(cores.map(prepare_database, [settings] * 3))

    with closing(Database(empty_database_url)) as database, database.reading() as session:
        assert session.scalars(select(Agency.name)).all() == ["Library"]
