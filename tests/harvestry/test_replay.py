import http.client
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from harvestry.commands import replay
from harvestry_common.errors import BadSetting, NotFound
from tests.ports import free_ports
from tests.warcs import three_pages


def test_the_readable_records_are_served_until_ctrl_c_and_nothing_is_left_behind(tmp_path):
    path = tmp_path / "a.warc.gz"
    three_pages(path)
    path.write_bytes(path.read_bytes()[:-20])
    port = free_ports()
    command = [sys.executable, "-m", "harvestry", "replay", path.name, "--port", str(port)]
    environment = os.environ | {"TMPDIR": str(tmp_path)}

    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "a.warc.gz, offset" in process.stderr.readline()
            assert f"2 captures at http://127.0.0.1:{port}/" in process.stderr.readline()
            with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/2020id_/http://a.test/b")
                assert connection.getresponse().read() == b"<p>page b</p>"
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()

    assert list(tmp_path.iterdir()) == [path]


def test_a_taken_port_is_named(tmp_path):
    three_pages(tmp_path / "a.warc")

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(BadSetting, match=str(port)):
            replay.run([tmp_path / "a.warc"], port)


def test_files_without_captures_are_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("not an archive")

    with pytest.raises(NotFound, match="nothing to replay"):
        replay.run([tmp_path / "notes.txt"], 0)
