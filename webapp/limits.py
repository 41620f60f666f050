"""What a core counts against its limits, across all its listeners and interfaces."""

import hashlib
from weakref import WeakKeyDictionary
from wsgiref.types import WSGIEnvironment

from core_server.core import Core
from core_server.settings import CoreSettings
from harvestry_common.forwarding import source_of_request
from harvestry_common.limits import Rate, Transfers
from wsdl.server import Credentials

SEARCH_COUNTS_AS = 5


class Limits:
    def __init__(self, settings: CoreSettings) -> None:
        self._settings = settings
        self._readers = Rate(settings.reader_requests_per_minute, "One address", "reader_requests_per_minute")
        self._tokens = Rate(settings.api_requests_per_minute, "One token", "api_requests_per_minute")
        self.downloads = Transfers("download", settings.max_downloads, "the core's max_downloads")

    def count_reader(self, environ: WSGIEnvironment) -> None:
        if environ["PATH_INFO"].startswith("/read/static/"):
            return  # The page that refuses needs its style sheet.
        requests = SEARCH_COUNTS_AS if environ["PATH_INFO"] == "/read/search" else 1
        self._readers.spend(source_of_request(environ, self._settings.trusted_proxies), requests)

    def count_call(self, caller: Credentials) -> None:
        """Once the token is known to be good, so that strangers cannot fill the table."""
        mark = hashlib.sha256(caller.secret.encode()).hexdigest()[:8]
        self._tokens.spend(f"A token ({mark}) of {caller.name.strip().lower()}")


_limits: WeakKeyDictionary[Core, Limits] = WeakKeyDictionary()


def limits_of(core: Core) -> Limits:
    return _limits.get(core) or _limits.setdefault(core, Limits(core.settings))
