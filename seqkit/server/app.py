"""The routes."""

import json
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, StreamingResponse
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from seqkit import __version__, limits
from seqkit.contract.abilities import Generating, Scoring, Streaming
from seqkit.contract.parts import Result
from seqkit.errors import SeqkitError
from seqkit.jsontext import plain
from seqkit.server import bodies
from seqkit.server.batching import Workers, reply_of
from seqkit.server.guard import Access, Guard
from seqkit.server.metrics import Timing, service_registry
from seqkit.server.shortcut import Shortcut
from seqkit.server.uploads import answer_file
from seqkit.workflows.service import Busy, Service, UnknownStream

_PAGE_POLICY = (
    "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data: blob:; frame-ancestors 'none'"
)
_ABILITIES = {"generate": Generating, "score": Scoring, "stream": Streaming}
_SLICE_SECONDS = 0.02  # of a generation, after which others get their turn
_encode = json.JSONEncoder(default=plain, check_circular=False).encode


def create_app(service: Service, access: Access | None = None) -> FastAPI:
    access, workers = access or Access(), Workers(service)
    registry = service_registry(service, workers)
    problems: Any = {status: {"model": bodies.Problem} for status in ("4XX", 503)}
    # FastAPI's own documentation pages load scripts from other sites, so only the schema is served.
    app = FastAPI(
        title="seqkit", version=__version__, docs_url=None, redoc_url=None, responses=problems
    )

    @app.post("/predict", response_model=bodies.Results)
    async def predict(body: bodies.Predict, request: Request) -> Response:
        task, inputs = service.model.task, body.inputs
        if task.independent_inputs:
            limits.check(len(inputs), bodies.BATCH_INPUTS, "inputs in one request")
        else:
            bodies.rows_of_one_kind(inputs)
        if task.takes_text and not all(type(each) is dict for each in inputs):
            if not all(isinstance(each, str | None) for each in inputs):
                raise SeqkitError("inputs: this model reads texts")
            inputs = [each or "" for each in inputs]
        return _json(
            await workers.predict(
                inputs, body.given(), len(await request.body()), request.is_disconnected
            )
        )

    @app.post("/forecast", response_model=bodies.Results)
    async def forecast(body: bodies.Forecast, request: Request) -> Response:
        service.model.able(Streaming)
        size = len(await request.body())
        return _json(
            await workers.predict(body.history, body.given("future"), size, request.is_disconnected)
        )

    @app.post("/files", response_model=bodies.Results)
    async def upload(query: Annotated[bodies.Upload, Query()], request: Request) -> Response:
        """The body is a file, such as `seqkit predict --input` takes."""
        model, content = service.model, await request.body()
        reply, _ = await workers.call(
            lambda: answer_file(model, query.name, content, query.given()),
            len(content),
            request.is_disconnected,
        )
        return _json(reply)

    @app.post("/generate", response_model=bodies.Results)
    async def generate(body: bodies.Generate, request: Request) -> Response:
        model = service.model
        steps = model.able(Generating).generation(model.engine, body.prefix, body)
        # here, a bad prefix can still get its status
        done, notices = await workers.call(lambda: _slice(steps))
        if not body.stream:
            with workers.place():
                while isinstance(done[-1], str):
                    done, notices = await workers.call(
                        lambda: _slice(steps), gone=request.is_disconnected, begun=True
                    )
            return _json(reply_of(model, done[-1], notices))

        async def lines(done: list[str | list[Result]]) -> AsyncIterator[str]:
            while True:
                yield "".join(
                    json.dumps({"version": model.version, "token": each}) + "\n"
                    for each in done
                    if each and isinstance(each, str)
                )
                if not isinstance(done[-1], str):
                    yield json.dumps(reply_of(model, done[-1])) + "\n"
                    return
                done, _ = await workers.call(lambda: _slice(steps), begun=True)

        return StreamingResponse(lines(done), media_type="application/x-ndjson")

    @app.post("/score", response_model=bodies.Results)
    async def score(body: bodies.Score, request: Request) -> Response:
        model, size = service.model, len(await request.body())
        found = await workers.call(
            lambda: model.score(body.inputs, body.per_token, body.line),
            size,
            request.is_disconnected,
        )
        return _json(reply_of(model, *found))

    @app.post("/streams", status_code=201)
    async def open_stream(
        request: Request, body: bodies.OpenStream | None = None
    ) -> dict[str, str | list[str]]:
        asked = body or bodies.OpenStream()
        name, notices = await workers.call(
            lambda: service.open_stream(asked.history, asked.series), len(await request.body())
        )
        return {
            "version": service.model.version,
            "stream": name,
            **({"notices": notices} if notices else {}),
        }

    @app.post("/streams/{stream}", response_model=bodies.Results)
    async def observe(stream: str, body: bodies.Observe) -> Response:
        (version, results), _ = await workers.call(
            lambda: service.observe(stream, body.observations)
        )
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
        abilities = [
            "predict",
            *(name for name, ability in _ABILITIES.items() if isinstance(model.task, ability)),
        ]
        about = {
            "version": model.version,
            "task": model.config.task,
            "takes_text": model.task.takes_text,
        }
        return about | {"abilities": abilities} | model.task.about()

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        html, shared = (
            files("seqkit.server").joinpath(name).read_text("utf-8")
            for name in ("page.html", "page.js")
        )
        script = f"{shared}\n{service.model.task.panel.read_text('utf-8')}\nstart();"
        return HTMLResponse(
            html.replace("/* script */", script), headers={"Content-Security-Policy": _PAGE_POLICY}
        )

    for kind in (SeqkitError, RequestValidationError, HTTPException, sqlite3.OperationalError):
        app.add_exception_handler(kind, _refuse)
    route = next(
        each for each in app.routes if isinstance(each, APIRoute) and each.endpoint is predict
    )
    app.add_middleware(Shortcut, route, bodies.Predict, _refuse)
    app.add_middleware(Guard, access)
    if access.origins:  # outside the guard, so that an admitted page can read a refusal too
        app.add_middleware(CORSMiddleware, access.origins, allow_methods=["*"], allow_headers=["*"])
    app.add_middleware(Timing, registry)
    return app


def _slice(steps: Iterator[str | list[Result]]) -> list[str | list[Result]]:
    done, until = [next(steps)], time.monotonic() + _SLICE_SECONDS
    while isinstance(done[-1], str) and time.monotonic() < until:
        done.append(next(steps))
    return done


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(_encode(content), status, headers, "application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        found = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
        return _json({"error": "; ".join(found)}, 422)
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, Busy | sqlite3.OperationalError):
        return _json({"error": str(error)}, 503, {"Retry-After": "1"})
    return _json({"error": str(error)}, 404 if isinstance(error, UnknownStream) else 422)
