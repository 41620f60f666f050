import threading

import psutil
import pytest

from harvest_agent import monitor
from harvest_agent.monitor import MachineState, Readings, open_monitor
from harvest_agent.psutil_monitor import Memory, cgroup_memory
from harvest_agent.sar_monitor import averages, capacity
from harvest_agent.settings import AgentSettings
from harvestry_common.errors import BadSetting
from tests.conftest import program
from tests.waiting import eventually


def opened(folder, name, **options):
    settings = AgentSettings(
        folder=folder, name="one", secret="s" * 24, monitor=name, monitor_options=options
    )
    return open_monitor(settings)


class Scripted:
    def __init__(self, read):
        self.read = read


@pytest.mark.parametrize("name", ["psutil", "sar"])
def test_a_standard_monitor_measures_this_machine(tmp_path, name):
    if name == "sar":
        program("sar", "sysstat")
    readings = Readings(opened(tmp_path, name))

    eventually(lambda: readings.latest().processor_percent is not None, showing=readings.latest)

    state = readings.latest()
    assert state.disk_percent == pytest.approx(psutil.disk_usage(str(tmp_path)).percent, abs=3)
    assert 0 < state.memory_percent < 100
    assert 0 < state.memory_bytes <= psutil.virtual_memory().total


def test_no_monitor_measures_nothing(tmp_path):
    assert Readings(opened(tmp_path, "none")).latest() == MachineState()


def test_an_unknown_monitor_is_refused_with_the_choices(tmp_path):
    with pytest.raises(BadSetting, match="Choose from: psutil, sar"):
        opened(tmp_path, "nagios")


@pytest.mark.parametrize("options", [{"seconds": 0}, {"seconds": "1"}, {"seconds": 31}, {"second": 1}])
def test_sar_refuses_options_that_cannot_work(tmp_path, options):
    with pytest.raises(BadSetting, match="a whole number from 1 to 30"):
        opened(tmp_path, "sar", **options)


def test_sar_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(BadSetting, match="sysstat"):
        opened(tmp_path, "sar")


def test_the_reports_of_sar_and_df_are_read():
    sar = (
        "Linux 6.1 (crawler) 01/02/31\n\n10:00:00 CPU %iowait %idle\n10:00:01 all 9.00 9.00\n\n"
        "Average: CPU %iowait %idle\nAverage: all 1.50 70.25\n\nAverage: kbmemfree kbavail\nAverage: 10 20\n"
    )
    df = "Filesystem 512-blocks Used Available Capacity Mounted on\nmap a b 10 8 2 80% /mnt/my 5% disk\n"

    assert list(map(averages(sar).get, ("%iowait", "%idle", "kbavail"))) == ["1.50", "70.25", "20"]
    assert capacity(df) == 80


def test_a_containers_memory_limit_is_seen_and_its_page_cache_is_not_counted(tmp_path):
    files = {
        "proc/self/cgroup": "0::/crawlers/agent\n",
        "sys/fs/cgroup/crawlers/agent/memory.current": "800",
        "sys/fs/cgroup/crawlers/agent/memory.max": "max",
        "sys/fs/cgroup/crawlers/memory.current": "900",
        "sys/fs/cgroup/crawlers/memory.max": "1000",
        "sys/fs/cgroup/crawlers/memory.stat": "anon 400\nactive_file 200\ninactive_file 300\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    assert list(cgroup_memory(tmp_path)) == [Memory(used=400, limit=1000)]


@pytest.mark.parametrize("read", [lambda: 1 / 0, lambda: None, lambda: MachineState(disk_percent="full")])
def test_a_monitor_that_fails_is_reported_as_trouble(read):
    readings = Readings(Scripted(read))

    assert eventually(lambda: readings.latest().trouble).startswith("Its machine monitor failed: ")


def test_a_monitor_that_hangs_holds_up_no_heartbeat(monkeypatch):
    monkeypatch.setattr(monitor, "STALE_SECONDS", 0)
    released = threading.Event()
    readings = Readings(Scripted(lambda: released.wait() and MachineState(disk_percent=120)))

    assert readings.latest() == MachineState()
    assert readings.latest().trouble == "Its machine monitor does not answer."
    released.set()
    assert eventually(lambda: readings.latest().disk_percent) == 100
