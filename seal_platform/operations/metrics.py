"""Prometheus metrics, and one log line for each request."""

import logging
import time
from collections.abc import Callable, Iterator

from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from seal_platform.jobs.models import Job, Lane, State, Worker

logger = logging.getLogger("seal_platform.requests")

METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}


class JobCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("seal_jobs", "Jobs by lane and state.", labels=["lane", "state"])
        waiting = GaugeMetricFamily("seal_job_wait_seconds", "Age of the oldest queued job.", labels=["lane"])
        groups = Job.objects.values_list("lane", "state").annotate(Count("pk"), Min("created_at")).order_by()
        found = {(lane, state): (number, oldest) for lane, state, number, oldest in groups}
        now = timezone.now()
        for lane in Lane.values:
            for state in State.values:
                jobs.add_metric([lane, state], found.get((lane, state), (0, now))[0])
            waiting.add_metric([lane], (now - found.get((lane, State.QUEUED), (0, now))[1]).total_seconds())
        yield jobs
        yield waiting
        yield GaugeMetricFamily("seal_workers", "Workers that are alive.", value=Worker.alive().count())


REGISTRY = CollectorRegistry()
REGISTRY.register(JobCollector())
ProcessCollector(registry=REGISTRY)
REQUESTS = Histogram("seal_request_seconds", "Time to answer.", ["method", "route", "status"], registry=REGISTRY)


def exposition() -> bytes:
    return generate_latest(REGISTRY)


class MeasuringMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        started = time.perf_counter()
        response = self.get_response(request)
        seconds = time.perf_counter() - started
        match = request.resolver_match
        # The pattern and not the path: paths are countless, and some hold a secret.
        route = f"/{match.route}" if match else "unknown"
        method = request.method if request.method in METHODS else "other"
        REQUESTS.labels(method, route, response.status_code).observe(seconds)
        if logger.isEnabledFor(logging.INFO):
            subject, user = match and match.kwargs.get("pk"), getattr(getattr(request, "user", None), "pk", None)
            logger.info(
                "%s %s %s %.0f ms pk=%s user=%s", method, route, response.status_code, seconds * 1e3, subject, user
            )
        return response
