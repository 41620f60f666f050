import errno

import pytest

from harvestry_common.errors import Busy, FormatTooNew, Malformed, NoSpace
from harvestry_common.files import (
    BLOCK,
    blocks_of,
    lock,
    minding_space,
    read_versioned,
    replacing,
    write_durably,
    write_versioned,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def test_a_write_that_fails_leaves_the_old_content_and_nothing_else(path):
    write_durably(path, b"old")

    with pytest.raises(KeyError), replacing(path) as file:
        file.write(b"new")
        raise KeyError

    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]


def test_a_private_file_is_private_from_its_first_byte(path):
    with replacing(path, mode=0o600):
        assert [each.stat().st_mode & 0o777 for each in path.parent.iterdir()] == [0o600]


def test_an_older_format_is_read_and_a_newer_one_refused(path):
    write_versioned(path, 2, {"a": 1})

    assert read_versioned(path, 2) == read_versioned(path, 3) == {"a": 1}
    with pytest.raises(FormatTooNew, match="Upgrade"):
        read_versioned(path, 1)


@pytest.mark.parametrize("content", [b"", b"{", b"\xff", b"[]", b"null", b"{}", b'{"format": "2"}'])
def test_a_damaged_versioned_file_is_named(path, content):
    path.write_bytes(content)

    with pytest.raises(Malformed, match="file is damaged"):
        read_versioned(path, 1)


def test_a_lock_has_one_holder_until_it_is_closed(path):
    with lock(path, "Taken."), pytest.raises(Busy, match="Taken"):
        lock(path, "Taken.")

    lock(path, "Taken.").close()


def test_blocks_cover_the_range_and_stop_at_the_end_of_the_file(path):
    content = bytes(range(256)) * (BLOCK // 100)
    path.write_bytes(content)

    for offset, length in [(0, 0), (1, BLOCK + 1), (BLOCK, len(content))]:
        assert b"".join(blocks_of(path, offset, length)) == content[offset : offset + length]


@pytest.mark.parametrize(
    ("number", "kind"), [(errno.ENOSPC, NoSpace), (errno.EDQUOT, NoSpace), (errno.EIO, OSError)]
)
def test_only_a_full_disk_or_quota_is_a_reason_to_wait(number, kind):
    with pytest.raises(kind), minding_space("Full."):
        raise OSError(number, "from the disk")
