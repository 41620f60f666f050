import errno
import fcntl
import random
from contextlib import closing
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile

import psutil
import pytest

from harvestry_common.errors import HarvestryError
from harvestry_common.warc.writer import WarcWriter, finish
from harvestry_common.warc.writing_process import WritingProcess
from tests.full_once import FullOnce
from tests.harvest_agent.builtin.crawling import records_in
from tests.harvestry_common.test_warc_writer import HEAD, exchange
from tests.processes import command_line

SERVE = "harvestry_common.warc.writing_process:serve"


def writing(folder, writer=WarcWriter):
    open_writer = partial(writer, folder, "test", tag="abc", info={}, max_bytes=10**9)
    return closing(WritingProcess(open_writer, None, folder / "guard"))


def write(process, exchanges):
    futures = [process.add(each) for each in exchanges]
    process.send()
    return futures


def test_small_and_large_bodies_are_written_whole_and_in_order(tmp_path):
    generator = random.Random(1)
    bodies = [generator.randbytes(size) for size in (0, 10, 2**19, 2**19 + 1, 5, 3 * 2**20, 7)]
    files = [TemporaryFile() for _ in bodies]  # noqa: SIM115
    for file, body in zip(files, bodies, strict=True):
        file.write(body)

    with writing(tmp_path) as process:
        last = write(process, [exchange(file) for file in files])[-1].result()
    finish(last.path, last.end)
    for file in files:
        file.close()

    blocks = [record.block for record in records_in(tmp_path) if record.type == "response"]
    assert blocks == [HEAD + body for body in bodies]


def test_after_a_failed_write_nothing_more_is_added_behind_the_damage(tmp_path):
    numbered = [replace(exchange(), url=f"http://a.test/{number}") for number in range(2, 6)]

    with writing(tmp_path, FullOnce) as process:
        first, *others = write(process, numbered[:3])
        others[0].exception()
        size = first.result().path.stat().st_size
        others += write(process, numbered[3:])

        assert [each.exception().errno for each in others] == [errno.ENOSPC] * 3
        assert first.result().path.stat().st_size == size


def test_the_guard_is_locked_for_just_as_long_as_the_process_lives(tmp_path):
    with writing(tmp_path) as process, (tmp_path / "guard").open("ab") as guard:
        write(process, [exchange()])[0].result()
        with pytest.raises(BlockingIOError):
            fcntl.flock(guard, fcntl.LOCK_EX | fcntl.LOCK_NB)

        (child,) = [each for each in psutil.Process().children() if SERVE in command_line(each)]
        child.kill()
        fcntl.flock(guard, fcntl.LOCK_EX)

        with pytest.raises(HarvestryError, match="was killed"):
            write(process, [exchange()])[0].result()
