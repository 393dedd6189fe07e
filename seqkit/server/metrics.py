"""Prometheus metrics. They count requests, and hold nothing of what was in them."""

import functools
import time

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqkit.server.batching import Workers
from seqkit.workflows.service import Service

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


def service_registry(service: Service, workers: Workers) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    for name, meaning, reading in (
        ("queued_requests", "Requests that wait or run", lambda: workers.queued),
        ("open_streams", "Streams that are open", lambda: service.open_streams),
        ("model_switches", "Newer versions switched in", lambda: service.switches),
        ("model_refusals", "Newer versions refused", lambda: service.refusals),
        ("learning", "1 while a learner runs", lambda: service.learning),
    ):
        Gauge(f"seqkit_{name}", meaning, registry=registry).set_function(reading)
    return registry


class Timing:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        labels = ["route", "status"]
        seconds = Histogram(
            "seqkit_request_seconds", "Time to reply", labels, registry=registry, buckets=_BUCKETS
        )
        self._seconds = functools.cache(seconds.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._seconds(route, message["status"]).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, timed)
