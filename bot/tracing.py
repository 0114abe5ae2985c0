"""A goal as OpenTelemetry traces. OpenTelemetry is imported only when there is a collector.

Each job and each tick is a trace of its own, because LangSmith holds a span back until its parent
has ended, and drops it after some hours.

Spans carry their own ids and are handed over once they have ended: the processes of a goal share
no context, and no global tracer is set, so libraries add no spans of their own.
"""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self

lazy from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
lazy from opentelemetry.sdk.resources import Resource
lazy from opentelemetry.sdk.trace import ReadableSpan
lazy from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
lazy from opentelemetry.sdk.util.instrumentation import InstrumentationScope
lazy from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

log = logging.getLogger(__name__)

LANGSMITH = "https://api.smith.langchain.com"
SERVICE = "app-factory"
EXIT_SECONDS = 5

_OF_THE_GOAL = ("factory.repository", "factory.goal", "factory.thread_id")

Attributes = dict[str, str | int | float | Sequence[str]]


@dataclass(frozen=True)
class Collector:
    url: str
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass
class Span:
    name: str
    trace_id: int
    id: int
    parent_id: int | None
    started_at: datetime
    attributes: Attributes
    error: str | None = None

    @classmethod
    def root(cls, name: str, about: Attributes, started_at: datetime | None = None) -> Self:
        started_at = started_at or datetime.now(UTC)
        return cls(name, secrets.randbits(128), secrets.randbits(64), None, started_at, about)

    def child(self, name: str, about: Attributes) -> Span:
        about = {key: self.attributes[key] for key in _OF_THE_GOAL} | about
        return Span(name, self.trace_id, secrets.randbits(64), self.id, datetime.now(UTC), about)

    def end(self) -> None:
        if send := _send:
            send(self, datetime.now(UTC))


def about_goal(repository: str, number: int, started_at: datetime) -> Attributes:
    """What groups the traces of one goal. Every process derives it alike."""
    thread = f"{repository.lower()}#{number} {started_at.astimezone(UTC):%Y-%m-%d %H:%M:%S}"
    return dict(zip(_OF_THE_GOAL, (repository, number, thread), strict=True))


def _with_metadata(about: Attributes) -> Attributes:
    """LangSmith drops what its mapping does not know, and groups traces by `thread_id`."""
    own = {
        key.removeprefix("factory."): it for key, it in about.items() if key.startswith("factory.")
    }
    return about | {f"langsmith.metadata.{key}": it for key, it in own.items()}


_send: Callable[[Span, datetime], None] | None = None

job_span: ContextVar[Span | None] = ContextVar("job_span", default=None)
log_prefix: ContextVar[str] = ContextVar("log_prefix", default="")


def is_on() -> bool:
    return _send is not None


@contextmanager
def in_job(span: Span, prefix: str) -> Iterator[Span]:
    """Model calls made inside belong to `span`, and log lines begin with `prefix`."""
    outer_span, outer_prefix = job_span.set(span), log_prefix.set(prefix)
    try:
        yield span
    except BaseException as error:
        span.error = type(error).__name__
        raise
    finally:
        job_span.reset(outer_span)
        log_prefix.reset(outer_prefix)
        span.end()


def collector_of(environ: Mapping[str, str]) -> Collector | None:
    """An OTLP endpoint comes first, and is never given the LangSmith key."""

    def setting(name: str) -> str:
        return environ.get(name, "").strip()

    if setting("OTEL_SDK_DISABLED").lower() == "true" or setting("OTEL_TRACES_EXPORTER") == "none":
        return None
    if url := setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        return Collector(url)
    if url := setting("OTEL_EXPORTER_OTLP_ENDPOINT"):
        return Collector(f"{url.rstrip('/')}/v1/traces")
    if key := setting("LANGSMITH_API_KEY"):
        url = setting("LANGSMITH_ENDPOINT") or LANGSMITH
        headers = {"x-api-key": key, "Langsmith-Project": setting("LANGSMITH_PROJECT") or SERVICE}
        return Collector(f"{url.rstrip('/')}/otel/v1/traces", headers)
    return None


@contextmanager
def exporting(environ: Mapping[str, str]) -> Iterator[None]:
    """Send the spans that end inside, if `environ` names a collector. Nothing fails for it."""
    global _send
    close = None
    if collector := collector_of(environ):
        try:
            _send, close = _connect(collector, environ.get("OTEL_SERVICE_NAME") or SERVICE)
        except ImportError:
            log.warning("No traces are sent: install the extra `otel` (requirements/otel.txt).")
        except Exception as error:  # only its kind: the text may quote a header
            log.warning("No traces are sent: check the OTEL_* settings (%s).", type(error).__name__)
    try:
        yield
    finally:
        _send = None
        if close:
            close()


def _connect(
    collector: Collector, service: str
) -> tuple[Callable[[Span, datetime], None], Callable[[], None]]:
    """How to send a span, and how to finish."""
    # It logs every retry, and quotes a malformed header with the key in it.
    logging.getLogger("opentelemetry").setLevel(logging.CRITICAL)
    warned = threading.Lock()

    def warn_once() -> None:
        if warned.acquire(blocking=False):
            log.warning("Some spans are lost: the trace collector is slow, down or refuses them.")

    class Exporter(OTLPSpanExporter):
        def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
            result = super().export(spans)
            if result is not SpanExportResult.SUCCESS:
                warn_once()
            return result

    resource = Resource.create({"service.name": service})
    batches = BatchSpanProcessor(Exporter(collector.url, headers=dict(collector.headers)))

    def send(span: Span, ended_at: datetime) -> None:
        def context(span_id: int) -> SpanContext:
            return SpanContext(span.trace_id, span_id, False, TraceFlags(TraceFlags.SAMPLED))

        batches.on_end(
            ReadableSpan(
                span.name,
                context(span.id),
                context(span.parent_id) if span.parent_id else None,
                resource,
                _with_metadata(span.attributes),
                status=Status(StatusCode.ERROR, span.error) if span.error else Status(),
                start_time=int(span.started_at.timestamp() * 1e9),
                end_time=int(ended_at.timestamp() * 1e9),
                instrumentation_scope=InstrumentationScope(SERVICE),
            )
        )

    def close() -> None:
        # Its own shutdown would wait out the exporter's retries.
        closing = threading.Thread(target=batches.shutdown, daemon=True)
        closing.start()
        closing.join(EXIT_SECONDS)
        if closing.is_alive():
            warn_once()

    return send, close
