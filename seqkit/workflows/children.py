"""Python processes that do part of the work, with the same plugins as this one."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from seqkit.errors import log
from seqkit.registry import BACKBONES, TASKS


def start(
    function: Callable[..., None], *arguments: Any, **environment: str
) -> subprocess.Popen[bytes]:
    """Call the function in a new process, which ends when this one does. Its output is a pipe."""
    import cloudpickle  # unlike pickle, it carries a plugin that a script or notebook defined

    child = subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        # Ctrl-C is for the parent to act on. A new session would do that too, but Linux would
        # then give it a full share of the processor, whatever its priority.
        process_group=0 if os.name == "posix" else None,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    assert child.stdin
    cloudpickle.dump((TASKS.loaded, BACKBONES.loaded, function, arguments), child.stdin)
    child.stdin.flush()
    return child


def stop(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    child.communicate()


def _end_with_the_parent() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)


if __name__ == "__main__":
    tasks, backbones, function, arguments = pickle.load(sys.stdin.buffer)
    TASKS.loaded |= tasks
    BACKBONES.loaded |= backbones
    log.setLevel(logging.ERROR)  # the parent gives the notices
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    function(*arguments)
