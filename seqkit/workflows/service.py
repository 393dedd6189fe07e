"""A model kept at work: newer versions switched in, streams kept open, and perhaps learning."""

import os
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seqkit.contract.abilities import LearningOnline, LiveStream, Streaming
from seqkit.contract.parts import Result
from seqkit.data.files import Source
from seqkit.errors import SeqkitError, log
from seqkit.inference.model import Model, load
from seqkit.store.finding import MANIFEST, is_finished, versions
from seqkit.store.observations import ObservationLog
from seqkit.workflows import children

MOST_STREAMS = 1000
IDLE_SECONDS = 600
_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_BETWEEN_LEARNERS = 5


class UnknownStream(SeqkitError):
    pass


class Busy(SeqkitError):
    pass


@dataclass
class _Stream:
    live: LiveStream
    model: Model
    used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Service:
    """Use it in a `with` block, from any number of threads.

    With `follow`, `folder` is `runs/NAME` and its newest valid version is live. With `learn`,
    a process of its own trains new versions on what the streams observe.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        follow: bool = True,
        learn: bool = False,
        idle_seconds: float = IDLE_SECONDS,
    ) -> None:
        self._parent, self._follow, self._idle_seconds = Path(folder), follow, idle_seconds
        self._refused: dict[Path, float] = {}  # with the time of its last change
        self._streams: dict[str, _Stream] = {}
        self._stopping, self._stack = threading.Event(), ExitStack()
        self._log: ObservationLog | None = None
        self.switches = self.refusals = 0
        self._follow = follow = follow and not self._parent.is_file()
        model = self._newer(0) if follow else _warmed(load(folder))
        if not model:
            raise SeqkitError(f"there is no valid, finished run in {folder}")
        self.model = model  # read it once for each request, and no reply mixes two versions
        if learn:
            self._start_learning()
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        self._stack.callback(watcher.join)

    def __enter__(self) -> Service:
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._stack.close()

    @property
    def open_streams(self) -> int:
        return len(self._streams)

    @property
    def learning(self) -> bool:
        return self._log is not None and self.learner.poll() is None

    def open_stream(self, history: Source = None, series: str | None = None) -> str:
        """A new stream's id. `series` names one of the series that the model was trained on."""
        if len(self._streams) >= MOST_STREAMS:
            raise Busy(f"{MOST_STREAMS:,} streams are open, which is the limit; close one")
        model, name = self.model, secrets.token_urlsafe(12)
        live = model.able(Streaming).stream(model.engine, history, series)
        self._streams[name] = _Stream(live, model)
        return name

    def observe(self, name: str, observations: Sequence[Any]) -> tuple[str, list[Result]]:
        """Add rows to a stream. Returns the model's version, and its forecast after the last."""
        stream, model = self._stream(name), self.model
        with stream.lock:
            stream.used = time.monotonic()
            if stream.model is not model:
                fresh = model.able(Streaming).stream(model.engine, None)
                stream.live, stream.model = fresh.taking_over(stream.live), model
            rows = stream.live.rows(observations)
            if self._log:
                self._log.append(name, stream.live.id, stream.live.columns, rows)
            return model.version, stream.live.extend(rows)

    def close_stream(self, name: str) -> None:
        self._stream(name)
        self._streams.pop(name, None)

    def _stream(self, name: str) -> _Stream:
        if stream := self._streams.get(name):
            return stream
        raise UnknownStream(
            f"no such stream; one expires after {self._idle_seconds:g} idle seconds"
        )

    def _start_learning(self) -> None:
        from filelock import FileLock, Timeout

        if not self._follow or not isinstance(self.model.task, LearningOnline):
            raise SeqkitError("learning needs a forecaster that is served by name, with --task")
        try:
            self._stack.enter_context(FileLock(self._parent / ".learner.lock", timeout=0))
        except Timeout:
            raise SeqkitError(f"another process is learning into {self._parent}") from None
        SeqkitError.unless_installed("torch", "learning")
        self._log = ObservationLog(self._parent)
        self._stack.callback(self._log.close)
        self._start_learner()
        self._stack.callback(lambda: children.stop(self.learner))

    def _start_learner(self) -> None:
        one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
        self.learner = children.start(_learn, self._parent.resolve(), **one_thread)
        self._learner_began = time.monotonic()

    def _watch(self) -> None:
        while not self._stopping.wait(_SECONDS_BETWEEN_LOOKS):
            if self._follow and (newer := self._newer(int(self.model.version))):
                self.model = newer
                self.switches += 1
                log.info(f"Now serving {newer.folder}")
            now = time.monotonic()
            for name, stream in list(self._streams.items()):
                if now - stream.used > self._idle_seconds:
                    self._streams.pop(name, None)
            if (
                self._log
                and not self.learning
                and now - self._learner_began > _SECONDS_BETWEEN_LEARNERS
            ):
                log.error("the learner has died; starting another")
                children.stop(self.learner)
                self._start_learner()

    def _newer(self, than: int) -> Model | None:
        """The newest version that opens and runs. A bad one is tried again once it changes."""
        for folder in reversed(versions(self._parent)):
            if int(folder.name) <= than:
                break
            changed = 0.0
            try:
                changed = max(
                    file.stat().st_mtime for file in (folder / MANIFEST, *folder.iterdir())
                )
                if self._refused.get(folder) != changed:
                    return self._fitting(_warmed(load(folder)))
            except Exception as error:  # whatever is wrong with it, the old one goes on
                if is_finished(folder) and self._refused.get(folder) != changed:
                    self._refused[folder] = changed
                    self.refusals += 1
                    log.error(f"refused {folder}: {error}")
        return None

    def _fitting(self, model: Model) -> Model:
        if hasattr(self, "model") and model.config.task != self.model.config.task:
            raise SeqkitError(
                f"it is a {model.config.task} model, and clients expect {self.model.config.task}"
            )
        return model


def _warmed(model: Model) -> Model:
    _ = model.engine
    return model


def _learn(parent: Path) -> None:
    """Yield the processor to the server first, and only then load torch."""
    if hasattr(os, "SCHED_IDLE"):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    elif hasattr(os, "nice"):
        os.nice(19)
    from seqkit.workflows.learner import keep_learning

    keep_learning(parent)
