"""The routes."""

import json
import sqlite3
from collections.abc import AsyncIterator
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from seqkit import __version__, limits
from seqkit.errors import SeqkitError
from seqkit.jsontext import plain
from seqkit.server import bodies
from seqkit.server.batching import Workers
from seqkit.server.guard import Access, Guard
from seqkit.server.metrics import Timing, service_registry
from seqkit.task.tokens import as_texts
from seqkit.workflows.service import Busy, Service, UnknownStream

_PAGE_POLICY = (
    "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


def create_app(service: Service, access: Access | None = None) -> FastAPI:
    access, workers = access or Access(), Workers(service)
    registry = service_registry(service, workers)
    problems: Any = {status: {"model": bodies.Problem} for status in ("4XX", 503)}
    # FastAPI's own documentation pages load scripts from other sites, so only the schema is served.
    app = FastAPI(
        title="seqkit", version=__version__, docs_url=None, redoc_url=None, responses=problems
    )

    @app.post("/predict", response_model=bodies.Results)
    async def predict(body: bodies.Predict) -> Response:
        task = service.model.task
        if task.independent_inputs:
            limits.check(len(body.inputs), bodies.BATCH_INPUTS, "inputs in one request")
        if task.takes_text and not all(isinstance(x, str | None) for x in body.inputs):
            raise SeqkitError("inputs: this model reads texts")
        inputs = as_texts(body.inputs) if task.takes_text else body.inputs
        options = {name: value for name, value in body if name != "inputs" and value is not None}
        return _json(await workers.predict(inputs, options))

    @app.post("/generate", response_model=bodies.Results)
    async def generate(body: bodies.Generate) -> Response:
        model = service.model
        live = body.stream and body.beams == 1  # a beam's first tokens are not known until its last
        pieces = model.ability("generation")(model.engine, body.prefix, body, live)
        first = await workers.call(next, pieces)  # here, a bad prefix can still get its status
        if not body.stream:
            return _json({"version": model.version, "results": first})

        async def lines() -> AsyncIterator[str]:
            piece = first
            while isinstance(piece, str):
                yield json.dumps({"version": model.version, "token": piece}) + "\n"
                piece = await workers.call(next, pieces, begun=True)
            yield json.dumps({"version": model.version, "results": piece}) + "\n"

        return StreamingResponse(lines(), media_type="application/x-ndjson")

    @app.post("/score", response_model=bodies.Results)
    async def score(body: bodies.Score) -> Response:
        model = service.model
        results = await workers.call(model.score, body.inputs, body.per_token)
        return _json({"version": model.version, "results": results})

    @app.post("/forecast", response_model=bodies.Results)
    async def forecast(body: bodies.Forecast) -> Response:
        service.model.ability("stream")
        return _json(await workers.predict(body.history, {}))

    @app.post("/streams", status_code=201)
    async def open_stream(body: bodies.OpenStream | None = None) -> dict[str, str]:
        body = body or bodies.OpenStream()
        name = await workers.call(service.open_stream, body.history, body.series)
        return {"version": service.model.version, "stream": name}

    @app.post("/streams/{stream}", response_model=bodies.Results)
    async def observe(stream: str, body: bodies.Observe) -> Response:
        version, results = await workers.call(service.observe, stream, body.observations)
        return _json({"version": version, "results": results})

    @app.delete("/streams/{stream}", status_code=204)
    async def close_stream(stream: str) -> None:
        service.close_stream(stream)

    @app.get("/health")
    async def health() -> dict[str, str | bool]:
        return {"status": "ok", "version": service.model.version, "learning": service.learning}

    @app.get("/model")
    async def describe_model() -> dict[str, Any]:
        model = service.model
        task: Any = model.task
        about = {"version": model.version, "task": model.config.task, "takes_text": task.takes_text}
        about["abilities"] = [
            "predict",
            *(n for n in ("generate", "score", "stream") if hasattr(task, n)),
        ]
        if hasattr(task, "stream"):
            about |= {"columns": task.columns.values, "lookback": task.config.data.lookback}
        return about

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        html = files("seqkit.server").joinpath("page.html").read_bytes()
        return HTMLResponse(html, headers={"Content-Security-Policy": _PAGE_POLICY})

    for kind in (SeqkitError, RequestValidationError, HTTPException, sqlite3.OperationalError):
        app.add_exception_handler(kind, _refuse)
    if access.origins:
        app.add_middleware(CORSMiddleware, access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Guard, access)
    app.add_middleware(Timing, registry)
    return app


def _json(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(content, default=plain), status, headers, "application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        found = (f"{'.'.join(map(str, own['loc']))}: {own['msg']}" for own in error.errors()[:3])
        return _json({"error": "; ".join(found)}, 422)
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    if isinstance(error, Busy | sqlite3.OperationalError):
        return _json({"error": str(error)}, 503, {"Retry-After": "1"})
    return _json({"error": str(error)}, 404 if isinstance(error, UnknownStream) else 422)
