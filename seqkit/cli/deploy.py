"""Commands that put a model to work elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from seqkit.cli import options as shared
from seqkit.cli.terminal import show_either
from seqkit.errors import SeqkitError
from seqkit.store.finding import RUNS


def serve(
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    api_key: Annotated[
        str | None, typer.Option(envvar="SEQKIT_API_KEY", help="Or set SEQKIT_API_KEY.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(help="A site whose pages may call, like https://example.com."),
    ] = None,
    allow_host: Annotated[list[str] | None, typer.Option(help="A name of this server.")] = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Go on training a forecaster on its streams.")
    ] = False,
) -> None:
    """Serve a model over HTTP. With --task, a newer run takes over by itself."""
    try:
        from seqkit.server.guard import Access
        from seqkit.server.launch import serve
    except ImportError:
        raise SeqkitError.missing_extra("seqkit serve", "serve") from None
    from seqkit.workflows.service import Service

    access = Access(host, api_key, allow_origin or (), allow_host or ())
    folder = shared.find_model(model, task)
    with Service(folder.parent if task else folder, follow=bool(task), learn=learn) as service:
        serve(service, access, port)


def rollback(
    task: Annotated[str, typer.Option(metavar="NAME", help="The runs in runs/NAME.")],
    to: Annotated[int | None, typer.Option(help="The version; else the one before.")] = None,
    json: shared.Json = False,
) -> None:
    """Publish an older version again, as the next one."""
    from seqkit.workflows.publishing import rollback

    source, folder = rollback(RUNS / task, to)
    show_either(json, {"folder": folder, "from": source}, f"{source} is now also {folder}")


def export(
    out: Annotated[Path, typer.Option(metavar="FILE", help="NAME.seqkit, or NAME.onnx.")],
    model: shared.ModelFolder = None,
    task: shared.TaskName = None,
    json: shared.Json = False,
) -> None:
    """Write a model as one file: for seqkit, or for ONNX Runtime alone."""
    from seqkit.workflows.export import export

    path = export(shared.open_model(model, task), out)
    show_either(json, {"file": path}, f"Wrote {path}")
