from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from core_server.authorisations.services import Consent
from core_server.database import Database
from core_server.harvests.finding import list_harvests
from core_server.migrations import all_tables, migrate
from harvestry_common.errors import FormatTooNew


def test_the_migrations_make_exactly_the_models_tables(empty_database_url):
    with closing(Database(empty_database_url)) as database:
        migrate(database)

        with database.engine.connect() as connection:
            assert set(inspect(connection).get_table_names()) == {*all_tables().tables, "alembic_version"}
            assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []


def test_migrating_again_changes_nothing(any_library):
    harvest = any_library.queue()

    migrate(any_library.database)

    assert any_library.state(harvest) == "queued"


def test_a_newer_schema_is_refused(any_library):
    with any_library.database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(FormatTooNew, match="schema 9999, from a newer Harvestry"):
        migrate(any_library.database)


def test_any_script_and_long_lists_come_back_as_they_went_in(any_library):
    name = "Māori 新聞 🌾 100%_'\\"
    seeds = [f"https://example.org/{number}/{'x' * 500}" for number in range(200)]
    harvest = any_library.queue(*seeds, name=name, permission=Consent(granted_by=name, evidence="🌾" * 4000))
    any_library.queue("https://example.net/", name="Maori 新聞 🌽 100 per cent")
    any_library.start(harvest)

    assert any_library.look(harvest, lambda it: (it.target.name, it.seeds)) == (name, seeds)
    for words in ("🌾", "100%_", "'\\", "EXAMPLE.ORG/199"):
        assert [each.id for each in any_library.do(list_harvests, words=words).rows] == [harvest]


def test_names_that_differ_by_an_accent_or_a_picture_are_different_names(any_library):
    names = ["Maori 🌾", "Māori 🌾", "Māori 🌽"]

    harvests = [
        any_library.queue(f"https://example.org/{place}", name=name) for place, name in enumerate(names)
    ]

    assert [any_library.look(each, lambda it: it.target.name) for each in harvests] == names


@pytest.mark.sqlite_only
def test_no_table_gives_a_deleted_rows_number_to_another(library):
    """It would inherit the deleted row's history and annotations."""
    with library.database.engine.connect() as connection:
        tables = connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE type = 'table'").all()

    numbered = {name: sql for name, sql in tables if "\tid INTEGER" in sql}
    assert "seeds" in numbered
    assert [name for name, sql in numbered.items() if "AUTOINCREMENT" not in sql] == []
