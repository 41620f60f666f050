"""Settings, disks and programs."""

import hashlib
import os
import ssl
import subprocess
import sys

import pytest
import trustme

from digital_asset_store.results import open_store
from digital_asset_store.settings import VolumeSettings
from digital_asset_store.volumes import open_volumes
from harvestry.installation import Installation
from harvestry_common.files import write_versioned
from harvestry_common.serving import listening, routing
from tests.conftest import program
from tests.harvestry.doctor.patients import Report, doctor, examined, nowhere, write_config
from tests.ports import free_ports


def test_a_missing_installation_is_not_made(tmp_path):
    doctor("--data", tmp_path / "data").said("problem", "installation", "no installation", "harvestry up")

    assert not list(tmp_path.iterdir())


def test_broken_settings_spare_the_other_services_checks(tmp_path):
    Installation.open(tmp_path, port := free_ports())
    (tmp_path / "store.toml").write_text("secret = ")
    (tmp_path / "agent.toml").chmod(0o644)
    before = set(tmp_path.rglob("*"))

    report = doctor("--data", tmp_path, "--port", port)

    report.said("problem", "store.toml", "not valid TOML")
    report.said("warning", "agent.toml", "chmod o=")
    report.said("warning", "database", "first start")
    report.said("problem", "agent", f"port {port + 3}", f"harvestry up --data {tmp_path} --port {port}")
    assert set(tmp_path.rglob("*")) == before


def test_a_file_is_known_by_its_settings_even_if_one_is_misspelt(tmp_path):
    examined(tmp_path, "agent", slot=3).said("problem", "settings.toml", "called slot", "the agent's file")
    write_config(tmp_path, "agent").rename(tmp_path / "agent.toml")
    assert not doctor("--data", tmp_path).troubles("settings")
    doctor("--config", tmp_path / "absent.toml").said("problem", "absent.toml", "Cannot read")


@pytest.mark.parametrize(("floor", "words"), [("1GB", "larger than in store.toml"), ("1MB", "may fill")])
def test_floors_on_a_shared_disk_must_be_in_order(tmp_path, floor, words):
    Installation.open(tmp_path, port := free_ports())
    store = tmp_path / "store.toml"
    store.write_text(f'min_free = "{floor}"\n{store.read_text()}')

    doctor("--data", tmp_path, "--port", port).said("warning", "floors", words)


def test_a_disk_under_its_floor_and_a_file_for_a_folder(tmp_path):
    examined(tmp_path, "agent", min_free="900TB").said("problem", "agent", "under its floor of 900.0 TB")
    examined(tmp_path, "store", warn_free="900TB").said("warning", "store", "its floor is")
    examined(tmp_path, "agent", folder="settings.toml").said("problem", "agent", "is not a folder")


def test_volumes_and_the_archive_must_be_mounted(tmp_path):
    store = tmp_path / "store"
    open_store(store)
    for name in ("good", "away", "used/theirs"):
        (tmp_path / name).mkdir(parents=True)
    open_volumes(store, {name: VolumeSettings(folder=tmp_path / name) for name in ("good", "away")})
    (tmp_path / "away/volume.json").unlink()
    write_versioned(
        store / "archive-mount.json", 1, {"folder": str(store / "archive"), "mount": str(tmp_path)}
    )
    volumes = {name: {"folder": name} for name in ("good", "away", "used", "new")}

    report = examined(tmp_path, "store", volumes=volumes)

    report.said("ok", "volume good")
    report.said("problem", "volume away", "not mounted")
    report.said("problem", "volume used", "needs an empty folder")
    report.said("problem", "volume new", "Make one")
    report.said("problem", "archive", "not mounted")
    full = examined(tmp_path, "store", volumes={"good": volumes["good"]}, min_free="900TB")
    full.said("warning", "volume good", "under its floor")
    full.said("problem", "volumes", "No volume has room")


def test_a_read_only_disk_no_inodes_and_few_open_files(tmp_path):
    inside = [program("unshare", "util-linux"), "--map-root-user", "--mount"]
    if subprocess.run([*inside, "true"]).returncode:
        pytest.skip("this user may not make a mount namespace")
    config = write_config(tmp_path, "store", archive={"folder": tmp_path / "archive", "min_free": 0})
    script = (
        "mkdir store archive && mount -t tmpfs -o nr_inodes=50 none store && "
        'mount -t tmpfs -o ro none archive && ulimit -n 512 && exec "$@"'
    )
    command = [sys.executable, "-m", "harvestry", "doctor", "--config", config, "--json", "--timeout=60"]

    done = subprocess.run([*inside, "sh", "-c", script, "-", *command], cwd=tmp_path, capture_output=True)

    report = Report(done.stdout.decode(), done.returncode)
    report.said("problem", "store", "inodes")
    report.said("problem", "archive", "read-only")
    report.said("problem", "open files", "512", "LimitNOFILE")


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no optional program. Gives a way to install one."""
    for name in ("HARVESTRY_AGENT_BROWSER", "HARVESTRY_HERITRIX", "JAVA_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in ("PATH", "XDG_DATA_HOME", "PLAYWRIGHT_BROWSERS_PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr("harvest_agent.heritrix.program.environments_home", lambda: tmp_path)

    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    return install


def test_a_missing_program_is_a_problem_only_if_the_settings_need_it(tmp_path, bare):
    report = examined(tmp_path, "agent")
    assert not report.troubles("programs")
    report.said("ok", "Heritrix", "optional", "harvestry heritrix install")
    report.said("ok", "Chromium", "optional")

    report = examined(
        tmp_path, "agent", browser="chromium", heritrix_home="none", monitor="sar", proxy=nowhere()
    )

    report.said("problem", "Chromium", "cannot be run")
    report.said("problem", "Heritrix", "holds no Heritrix")
    report.said("problem", "monitor", "sysstat")
    report.said("problem", "outbound proxy", "Nothing answers")


def test_programs_that_are_there_and_will_not_do(tmp_path, bare):
    bare("chromium", "echo libnss3.so is missing >&2; exit 127")
    bare("java", """echo 'openjdk version "11.0.2"' >&2""")
    (tmp_path / "h/lib").mkdir(parents=True)
    (tmp_path / "h/lib/heritrix-engine-3.9.0.jar").touch()

    report = examined(tmp_path, "agent", heritrix_home="h")

    report.said("warning", "Chromium", "libnss3.so")
    report.said("ok", "Heritrix", "3.9.0")
    report.said("problem", "Java", "Java 11", "too old")


def test_a_running_heritrix_is_known_by_its_certificate(tmp_path):
    issued = trustme.CA().issue_cert("heritrix.test")
    issued.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "both.pem")
    right = hashlib.sha256(ssl.PEM_cert_to_DER_cert(issued.cert_chain_pems[0].bytes().decode())).hexdigest()
    with listening(routing({}), "127.0.0.1", 0, tls=(pem, pem)) as port:
        running = {"heritrix_url": f"https://127.0.0.1:{port}", "heritrix_login": "a:b"}
        examined(tmp_path, "agent", heritrix_fingerprint=right, **running).said("ok", "Heritrix")
        wrong = examined(tmp_path, "agent", heritrix_fingerprint=os.urandom(32).hex(), **running)

    wrong.said("problem", "Heritrix", right)


def test_extras_that_the_stores_settings_call_for(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    bucket = {"adapter": "s3", "bucket": "bags", "endpoint": nowhere(), "access_key": "a", "secret_key": "b"}

    report = examined(tmp_path, "store", archive=bucket, replayweb_folder="viewer")

    report.said("problem", "archive", "harvestry[s3]")
    report.said("problem", "ReplayWeb.page", "ui.js")
