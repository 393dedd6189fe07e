"""`train.processes`: this process trains as rank 0, and starts the other ranks."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seqkit.config import Config
from seqkit.data.files import Source
from seqkit.errors import SeqkitError
from seqkit.training import ranks
from seqkit.workflows import children
from seqkit.workflows.prepare import prepare
from seqkit.workflows.train import follow


@contextmanager
def together(config: Config, given: Mapping[str, Source]) -> Iterator[None]:
    """Have every rank joined: torchrun's if it started this process, or else our own."""
    if config.train.processes == 1 or "WORLD_SIZE" in os.environ:
        with ranks.joined(config.train.device):
            yield
        return
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        rendezvous = ranks.Rendezvous(Path(scratch, "rendezvous"), 0, config.train.processes)
        helpers = []
        for rank in range(1, rendezvous.size):
            helpers.append(children.start(_help, config, given, rendezvous._replace(rank=rank)))
            stack.callback(children.stop, helpers[-1])
        if not all(b"ready" in map(bytes.strip, helper.stdout or ()) for helper in helpers):
            raise SeqkitError(
                "train.processes: another process failed to start; its error is above"
            )
        with ranks.joined(config.train.device, rendezvous):
            yield


def _help(config: Config, given: Mapping[str, Source], rendezvous: ranks.Rendezvous) -> None:
    job = prepare(config, given)
    print("ready", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Every rank meets these, and rank 0 reports them.
    with suppress(SeqkitError, KeyboardInterrupt), ranks.joined(config.train.device, rendezvous):
        follow(job)
