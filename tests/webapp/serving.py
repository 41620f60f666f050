from contextlib import closing, contextmanager

from harvestry_common.serving import listening
from tests.ports import free_ports
from webapp.app import pages


@contextmanager
def with_pages(kind, folder, **settings):
    """A Library of this kind, with its pages served."""
    port = free_ports()
    with (
        closing(kind(folder, port=port, **settings)) as library,
        listening(pages(library.core), "127.0.0.1", port),
    ):
        yield library
