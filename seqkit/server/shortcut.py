"""A way past FastAPI's routing and dependencies, which take longer than a small prediction."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from seqkit.errors import SeqkitError
from seqkit.server.guard import BODY

_JSON = b"content-type", b"application/json"


class Shortcut:
    """Calls one route's endpoint with a valid JSON body. FastAPI gets every other request."""

    def __init__(
        self,
        app: ASGIApp,
        route: APIRoute,
        body: type[BaseModel],
        refuse: Callable[[Request, Exception], Awaitable[Response]],
    ) -> None:
        self._app, self._route, self._body, self._refuse = app, route, body, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (body := self._valid_body(scope)) is None:
            await self._app(scope, receive, send)
            return
        scope["route"], request = self._route, Request(scope, receive)
        try:
            response = await self._route.endpoint(body, request)
        except SeqkitError as error:
            response = await self._refuse(request, error)
        await response(scope, receive, send)

    def _valid_body(self, scope: Scope) -> Any:
        asked = scope.get("method"), scope.get("path")
        if asked == ("POST", self._route.path) and _JSON in scope["headers"]:
            with suppress(ValueError, RecursionError):
                return self._body.model_validate(json.loads(scope[BODY]))
        return None
