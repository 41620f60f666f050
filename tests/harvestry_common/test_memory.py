import gc
import platform
import weakref

import psutil
import pytest

from harvestry_common.memory import FreedMemory


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Other C libraries give it back themselves.")
def test_freed_memory_that_lies_between_live_blocks_goes_back_to_the_system():
    blocks = [b"x" * (50_000 + number % 2) for number in range(1000)]
    del blocks[::2]
    before = psutil.Process().memory_info().rss

    FreedMemory().give_back()

    assert before - psutil.Process().memory_info().rss > 10 * 2**20


@pytest.mark.parametrize("with_garbage", [False, True])
def test_cycles_that_outlived_a_young_collection_are_collected_only_on_request(with_garbage):
    gc.collect()
    error = type("Failure", (Exception,), {})()
    error.itself, is_there = error, weakref.ref(error)
    gc.collect(0)
    del error

    FreedMemory(with_garbage=with_garbage).give_back()

    assert (is_there() is None) is with_garbage
