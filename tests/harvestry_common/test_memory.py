import platform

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
