"""An installation that `harvestry hosts` made comes back from its backup."""

import re
import shutil
import stat
from contextlib import closing

import pytest

from core_server.settings import CoreSettings
from harvestry.commands import backup, move_database, restore
from harvestry_common.errors import Conflict, NotFound
from tests.core_server.library import Library
from tests.issuing import Operator

DATABASE_ONLY = backup.Options(with_store=False)


@pytest.fixture
def operator(tmp_path):
    (tmp_path / "old/core").mkdir(parents=True)
    with closing(Library(tmp_path / "old/core")):
        operator = Operator(tmp_path / "old")
        operator("issue", "core", "--url", "https://core.test")
        operator("issue", "store", "--url", "https://store.test")
        operator("issue", "agent", "one", "--url", "https://one.test")
        yield operator


def papers(data):
    files = (each for each in data.rglob("*") if each.suffix in (".toml", ".pem", ".key"))
    return {str(it.relative_to(data)): (it.read_bytes(), stat.S_IMODE(it.stat().st_mode)) for it in files}


def test_the_settings_keys_and_authority_are_restored(operator, tmp_path):
    safe, new = tmp_path / "safe", tmp_path / "new"
    assert backup.run(safe, operator.data, None, DATABASE_ONLY) == 0

    restore.run(safe, new, None, None)
    restore.settings_only(safe, tmp_path / "bare")

    assert papers(new) == papers(operator.data) == papers(tmp_path / "bare")
    assert {"core.key", "authority.pem", "hosts/authority.key", "hosts/one/agent.key"} < set(papers(new))
    assert stat.S_IMODE((new / "hosts").stat().st_mode) == 0o700
    assert not (tmp_path / "bare/core").exists()
    assert Operator(new).listed() == operator.listed()
    assert "Made the installation's" not in Operator(new)(
        "issue", "agent", "two", "--url", "https://two.test"
    )

    shutil.rmtree(safe)
    with pytest.raises(NotFound, match="Mount its disk"):
        backup.run(safe, operator.data, None, DATABASE_ONLY)


def test_a_refused_restore_leaves_no_settings_that_name_the_live_database(operator, tmp_path, capsys):
    config, safe, new = operator.data / "core.toml", tmp_path / "safe", tmp_path / "new"
    rest = re.sub("(?m)^folder = .*", "", config.read_text())
    live = f'database = "sqlite:///{operator.data}/core/core.sqlite"\n'
    config.write_text(f'{live}folder = "state"\n{rest}')
    backup.run(safe, operator.data, None, DATABASE_ONLY)

    with pytest.raises(Conflict, match="is not empty"):
        restore.run(safe, new, None, None)

    assert not papers(new) and "--settings-only" in capsys.readouterr().err
    restore.settings_only(safe, new)
    with pytest.raises(Conflict, match="is not empty"):
        restore.run(safe, new, None, None)
    assert papers(new) == papers(operator.data)
    (new / "core.toml").write_text(config.read_text().removeprefix(live))
    restore.run(safe, new, None, None)
    assert (new / "state/core.sqlite").exists()


def test_a_restore_from_before_a_rotation_says_how_to_open_the_secrets(operator, tmp_path, capsys):
    config, safe = operator.data / "core.toml", tmp_path / "safe"
    old = CoreSettings.load(config).logins_secret.get_secret_value()
    backup.run(safe, operator.data, None, DATABASE_ONLY)
    for options in ((), (), ("--finish",)):
        operator("rotate", "logins", *options)
    shutil.rmtree(operator.data / "core")

    restore.run(safe, operator.data, config, None)

    assert "cannot decrypt: 1." in capsys.readouterr().err
    config.write_text(f'previous_logins_secret = "{old}"\n{config.read_text()}')
    assert "Encrypted 1 record" in operator("rotate", "logins", "--finish")


def test_a_move_takes_the_other_cores_along(operator, tmp_path, capsys):
    operator.folder("core-2").mkdir()
    other = shutil.copy(operator.data / "core.toml", operator.folder("core-2") / "core.toml")

    move_database.run(url := f"sqlite:///{tmp_path}/moved.sqlite", operator.data / "core.toml")

    assert CoreSettings.load(other).database_url == url
    assert f"Copy {other}" in capsys.readouterr().err
