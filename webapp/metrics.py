"""`/metrics`, for Prometheus."""

import hmac
import threading
import time
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from itertools import accumulate
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from core_server.accounts.tokens import actor_with_token
from core_server.authority import Actor
from core_server.core import Core
from core_server.status.figures import GAUGES, Figure, figures
from core_server.status.reports import SEES_STATUS, core_name
from harvestry_common.errors import Busy, HarvestryError, NotAuthenticated, Unavailable
from harvestry_common.serving import answer
from webapp.request_counts import BUCKETS, RequestCounts
from wsdl.server import credentials_in

SLOW_SECONDS = 0.25
KEPT_TIMES_AS_LONG = 50
PATIENCE_SECONDS = 5

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_CHALLENGE = ("WWW-Authenticate", 'Basic realm="Harvestry", charset="UTF-8"')
_HOW = (
    "Send the core's metrics_secret after Bearer, or an administrator's user name and API token by HTTP "
    "Basic authentication."
)


class Metrics:
    def __init__(self, core: Core, requests: RequestCounts) -> None:
        self._core = core
        self._requests = requests
        self._lock = threading.Lock()
        self._kept: list[Figure] = []
        self._kept_until = 0.0

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        method, headers = environ["REQUEST_METHOD"], [("Cache-Control", "no-store")]
        if method not in ("GET", "HEAD"):
            return answer(
                start_response, HTTPStatus.METHOD_NOT_ALLOWED, b"Use GET.\n", headers=[("Allow", "GET, HEAD")]
            )
        try:
            content = self._exposition(self._figures(self._admit(environ)))
            body = answer(start_response, HTTPStatus.OK, content, _CONTENT_TYPE, headers)
        except HarvestryError as error:
            headers += [_CHALLENGE] if isinstance(error, NotAuthenticated) else []
            body = answer(start_response, error.status, f"{error}\n".encode(), headers=headers)
        return [] if method == "HEAD" else body

    def _admit(self, environ: WSGIEnvironment) -> Actor:
        settings = self._core.settings
        scheme, _, given = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() == "basic":
            caller = credentials_in(environ)
            actor = actor_with_token(self._core.database, settings, caller.name, caller.secret)
            actor.require_everywhere(SEES_STATUS)
            return actor
        secret = settings.metrics_secret.get_secret_value().encode() if settings.metrics_secret else b""
        # WSGI gives a header's bytes as Latin-1.
        if scheme.lower() == "bearer" and secret and hmac.compare_digest(given.encode("latin-1"), secret):
            return Actor.system("Prometheus")
        raise NotAuthenticated(_HOW)

    def _figures(self, actor: Actor) -> list[Figure]:
        """One scrape at a time, and a slow answer is kept, so that scraping never keeps the database busy."""
        if not self._lock.acquire(timeout=PATIENCE_SECONDS):
            raise Busy("An earlier scrape is still waiting for the database.")
        try:
            if (began := time.monotonic()) >= self._kept_until:
                with self._core.database.reading() as session:
                    self._kept = figures(session, actor, self._core.settings)
                if (taken := time.monotonic() - began) > SLOW_SECONDS:
                    self._kept_until = began + min(taken * KEPT_TIMES_AS_LONG, 120)
            return self._kept
        except Unavailable:
            own = ("core", core_name(self._core.settings))
            return [Figure("service_up", 1, own), Figure("service_up", 0, ("database", ""))]
        finally:
            self._lock.release()

    def _exposition(self, found: list[Figure]) -> bytes:
        from prometheus_client import CollectorRegistry, generate_latest
        from prometheus_client.registry import Collector

        families = self._families(found)

        class Scrape(Collector):
            def collect(self) -> Iterator[Any]:
                return families

        registry = CollectorRegistry()
        registry.register(Scrape())
        return generate_latest(registry)

    def _families(self, found: list[Figure]) -> Iterator[Any]:
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
        from prometheus_client.utils import floatToGoString

        gauges = {
            name: GaugeMetricFamily(f"harvestry_{name}", meaning, labels=labels)
            for name, (labels, meaning) in GAUGES.items()
        }
        for figure in found:
            gauges[figure.gauge].add_metric(list(map(str, figure.labels)), float(figure.value))
        yield from gauges.values()

        # These alone are each core's own. They name it, so that they stay apart behind one address.
        core = core_name(self._core.settings)
        answers = CounterMetricFamily(
            "harvestry_requests", "Requests that this core has answered.", labels=("core", "area", "status")
        )
        for labels, count in sorted(self._requests.answers().items()):
            answers.add_metric((core, *labels), count)
        yield answers
        durations = HistogramMetricFamily(
            "harvestry_request_duration_seconds", "Until the answer began.", labels=("core", "area")
        )
        for area, (counts, seconds) in sorted(self._requests.durations().items()):
            bounds = map(floatToGoString, BUCKETS)
            durations.add_metric((core, area), list(zip(bounds, accumulate(counts), strict=True)), seconds)
        yield durations
