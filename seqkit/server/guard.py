"""Who may call the server, and how much they may send."""

import functools
import ipaddress
import secrets
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seqkit.errors import SeqkitError

BODY = "seqkit.body"  # its key in the scope of a request that was let through
BODY_BYTES = 4 * 2**20
_FORWARDED = {b"forwarded", b"via", b"x-real-ip", b"cf-connecting-ip"}
_FORWARDED |= {b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto"}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


@functools.lru_cache(64)
def _is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


class Access:
    def __init__(
        self,
        host: str = "127.0.0.1",
        api_key: str | None = None,
        origins: Iterable[str] = (),
        hosts: Iterable[str] = (),
    ) -> None:
        if not api_key and not _is_loopback(host):
            raise SeqkitError(f"--host {host} can be reached by others, so it needs SEQKIT_API_KEY")
        self.host, self.api_key = host, api_key
        self.origins = [origin.lower().rstrip("/") for origin in origins]
        for origin in self.origins:
            if not origin.startswith(("http://", "https://")) or urlsplit(origin).path:
                raise SeqkitError(f"--allow-origin {origin}: give a site, like https://example.com")
        self._hosts = {_name(each) for each in (host, *hosts)}

    def refusal(self, scope: Scope, headers: dict[bytes, bytes]) -> tuple[int, str] | None:
        if scope["path"] == "/health":  # a probe knows neither the key nor the server's name
            return None
        host, origin = (
            headers.get(key, b"").decode("latin-1").lower() for key in (b"host", b"origin")
        )
        # A foreign page can point a name of its own at this machine, but it cannot fake an address.
        name = _name(host)
        local = _is_loopback(name)
        if not (local or name in self._hosts or (self.api_key and _address(name))):
            return 403, "this Host is not allowed; see --allow-host"
        if origin and origin not in self.origins and origin.partition("://")[2] != host:
            return 403, "this Origin is not allowed; see --allow-origin"
        if (
            scope["path"] == "/" or scope["method"] == "OPTIONS"
        ):  # a browser sends no key with these
            return None
        if self.api_key:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            given = headers.get(b"x-api-key") or token.strip() * (scheme.lower() == b"bearer")
            if not secrets.compare_digest(given, self.api_key.encode()):
                return (
                    401,
                    "that API key is wrong"
                    if given
                    else "send the API key as `Authorization: Bearer KEY`",
                )
        elif not local or _is_forwarded(scope, headers):
            return (
                401,
                "a request through a proxy needs an API key; start the server with SEQKIT_API_KEY",
            )
        return None


def _is_forwarded(scope: Scope, headers: dict[bytes, bytes]) -> bool:
    """nginx adds no header unless told to, but it speaks HTTP/1.0 and closes the connection."""
    as_nginx = (
        scope["http_version"] == "1.0" and headers.get(b"connection", b"").lower() == b"close"
    )
    return as_nginx or not _FORWARDED.isdisjoint(headers)


def _name(host: str) -> str:
    """A Host header without its port."""
    return host[1:].partition("]")[0] if host.startswith("[") else host.lower().partition(":")[0]


class Guard:
    """Refuses a request before the application sees any of it."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = dict(scope["headers"])
        refusal = self._access.refusal(scope, headers)
        body, more = bytearray(), True
        while more and not refusal:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if max(len(body), int(headers.get(b"content-length", 0))) > BODY_BYTES:
                refusal = 413, f"the body is over the limit of {BODY_BYTES:,} bytes"
        if refusal:
            challenge = {"WWW-Authenticate": 'Bearer realm="seqkit"'} if refusal[0] == 401 else {}
            await JSONResponse({"error": refusal[1]}, refusal[0], challenge)(scope, receive, send)
            return
        scope[BODY] = bytes(body)
        unread: list[Message] = [{"type": "http.request", "body": scope[BODY]}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)
