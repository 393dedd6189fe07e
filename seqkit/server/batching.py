"""Work taken off the event loop, within bounds. Concurrent predictions share one call."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

from seqkit.errors import SeqkitError
from seqkit.inference.model import Model
from seqkit.task.base import Result
from seqkit.workflows.service import Busy, Service

T = TypeVar("T")
Reply = dict[str, Any]

QUEUE_LENGTH = 512
_SMALL_CHARACTERS = 256  # so little text takes less time than handing it to a thread and back


@dataclass
class _Request:
    inputs: list[Any]
    options: dict[str, Any]
    reply: "asyncio.Future[Reply]"


class Workers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._pool = ThreadPoolExecutor(4)
        self._waiting: list[_Request] = []
        self._draining: asyncio.Task[None] | None = None
        self.queued = 0

    @contextmanager
    def _place(self) -> Iterator[None]:
        """A place in the queue, for as long as a request takes."""
        if self.queued >= QUEUE_LENGTH:
            raise Busy(f"{QUEUE_LENGTH} requests are waiting, which is the limit; try again soon")
        self.queued += 1
        try:
            yield
        finally:
            self.queued -= 1

    async def call(self, function: Callable[..., T], *arguments: Any, begun: bool = False) -> T:
        """Work that has `begun` is never turned away."""
        with nullcontext() if begun else self._place():
            return await asyncio.get_running_loop().run_in_executor(
                self._pool, function, *arguments
            )

    async def predict(self, inputs: list[Any], options: dict[str, Any]) -> Reply:
        """Nobody waits for company: a batch is whatever arrived while the last one ran."""
        with self._place():
            request = _Request(inputs, options, asyncio.get_running_loop().create_future())
            self._waiting.append(request)
            self._draining = self._draining or asyncio.create_task(self._drain())
            return await request.reply

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            requests, self._waiting, model = self._waiting, [], self._service.model
            if _is_small(requests):
                replies = _answer(model, requests)
            else:
                replies = await loop.run_in_executor(self._pool, _answer, model, requests)
            for request, reply in replies:
                if request.reply.cancelled():
                    continue
                if isinstance(reply, Exception):
                    request.reply.set_exception(reply)
                else:
                    request.reply.set_result({"version": model.version, "results": reply})
        self._draining = None


def _is_small(requests: list[_Request]) -> bool:
    sizes = (
        len(x) + 2 if isinstance(x, str) else _SMALL_CHARACTERS
        for own in requests
        for x in own.inputs
    )
    return sum(sizes) < _SMALL_CHARACTERS


def _answer(
    model: Model, requests: list[_Request]
) -> list[tuple[_Request, list[Result] | Exception]]:
    groups = defaultdict(list)
    for request in requests:
        joinable = model.task.independent_inputs
        groups[tuple(request.options.items()) if joinable else id(request)].append(request)
    return [
        pair
        for group in groups.values()
        for pair in zip(group, _together(model, group), strict=True)
    ]


def _together(model: Model, group: list[_Request]) -> list[list[Result] | Exception]:
    try:
        model.check_options(group[0].options)
        inputs = [one for request in group for one in request.inputs]
        # Straight to the task: `Model.predict` would take a string for the name of a file.
        results = model.task.predict(model.engine, inputs, **group[0].options)
        if len(group) == 1:
            return [results]
        if len(results) != len(inputs):
            raise SeqkitError("the inputs cannot be told apart")
    except Exception as error:  # one bad request must not fail the others
        return [error] if len(group) == 1 else [_together(model, [own])[0] for own in group]
    remaining = iter(results)
    shares = [list(itertools.islice(remaining, len(request.inputs))) for request in group]
    for share in shares if not model.task.takes_text else ():
        for position, result in enumerate(share):  # in its own request, not in the batch
            result.update({"input": position} if isinstance(result.get("input"), int) else {})
    return [*shares]
