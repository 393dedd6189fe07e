"""The command line: a thin shell over the Python API. Each command imports what it needs."""

import atexit
import gc
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from seqkit import __version__
from seqkit.cli import deploy, listing, train, use
from seqkit.cli.terminal import Notices, show, tell
from seqkit.errors import SeqkitError, log

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(train.run, use.predict, use.generate, use.score, use.evaluate),
    *(train.init, train.check, train.compare, train.tune),
    *(deploy.serve, deploy.rollback, deploy.export),
):
    app.command()(command)
app.command("list")(listing.list_everything)


def _version(asked: bool) -> None:
    if asked:
        show(f"seqkit {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    plugin: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE_OR_MODULE", help="Load a plugin that is not installed."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a file of sequences into a small, accurate recurrent model."""
    from seqkit.registry import load_plugin

    for source in plugin or ():
        try:
            load_plugin(source)
        except SeqkitError as error:
            log.warning(str(error))


def main() -> None:
    # Imports and results make many objects and few cycles. Looking for those costs a third of
    # torch's import, and as much again at exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    log.addHandler(Notices())
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="seqkit")
        finally:
            sys.stdout.flush()
    except SeqkitError as error:
        _fail(str(error), 2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        sys.exit(128 + getattr(signal, "SIGPIPE", 13))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        _fail("out of memory. Use less data, a smaller model or a smaller batch", 2)


def _fail(message: str, status: int) -> None:
    tell(f"error: {message}")
    sys.exit(status)
