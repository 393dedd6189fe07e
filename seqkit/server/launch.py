"""Running the server."""

import gc
import logging
import socket

import uvicorn

from seqkit.errors import SeqkitError, log
from seqkit.server.app import create_app
from seqkit.server.guard import Access
from seqkit.workflows.service import Service


def serve(service: Service, access: Access, port: int) -> None:
    family = socket.AF_INET6 if ":" in access.host else socket.AF_INET
    try:
        listener = socket.create_server((access.host, port), family=family, backlog=2048)
    except OSError as error:
        raise SeqkitError(f"cannot listen on {access.host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        create_app(service, access),
        access_log=False,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        ws="none",
        limit_concurrency=2000,
        timeout_graceful_shutdown=5,
    )
    log.addFilter(lambda record: record.levelno != logging.WARNING)  # notices can quote an input
    gc.freeze()  # or each full collection walks all that was imported, and holds up every request
    gc.set_threshold(20_000)
    host = f"[{access.host}]" if family == socket.AF_INET6 else access.host
    log.info(f"Serving {service.model.folder} at http://{host}:{listener.getsockname()[1]}")
    with listener:
        uvicorn.Server(config).run([listener])
