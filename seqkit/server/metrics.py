"""Prometheus metrics. They count requests, and hold nothing of what was in them."""

import functools
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqkit.server.batching import Workers
from seqkit.workflows.service import Service

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class _ServiceCollector(Collector):
    def __init__(self, service: Service, workers: Workers) -> None:
        self._service, self._workers = service, workers

    def collect(self) -> Iterator[Metric]:
        service = self._service
        yield GaugeMetricFamily(
            "seqkit_queued_requests", "Requests that wait or run", self._workers.queued
        )
        yield GaugeMetricFamily(
            "seqkit_open_streams", "Streams that are open", service.open_streams
        )
        yield GaugeMetricFamily("seqkit_learning", "1 while a learner runs", service.learning)
        yield CounterMetricFamily(
            "seqkit_model_switches", "Newer versions switched in", service.switches
        )
        yield CounterMetricFamily(
            "seqkit_model_refusals", "Newer versions refused", service.refusals
        )


def service_registry(service: Service, workers: Workers) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_ServiceCollector(service, workers))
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
