import tracemalloc
from contextlib import contextmanager


@contextmanager
def in_less_memory_than(most_bytes):
    """It counts what Python allocates inside the block, in any thread."""
    tracemalloc.start()
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < most_bytes, f"It took {peak:,} bytes, and {most_bytes:,} is too many."
