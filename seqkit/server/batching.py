"""Work taken off the event loop, within bounds. Concurrent predictions share one call."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from seqkit.contract.parts import Result
from seqkit.contract.task import check_options
from seqkit.errors import SeqkitError, collecting_notices
from seqkit.inference.model import Model
from seqkit.workflows.service import Busy, Service

Reply = dict[str, Any]
Gone = Callable[[], Awaitable[bool]]  # whether the client has gone

QUEUE_LENGTH = 512
_TINY_BYTES = 1024  # so little input takes less time than handing it to a thread and back
_LARGE_BYTES = 16_384
_MOST_ROUNDS = 4  # of letting more requests into a batch


class Abandoned(SeqkitError):
    """The client has gone, so its work was dropped."""


@dataclass
class _Request:
    inputs: list[Any]
    options: dict[str, Any]
    size: int
    reply: asyncio.Future[Reply]


class Workers:
    """Large requests take turns on a thread of their own, so they never hold up small ones."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._pool, self._large_pool, self._large_turn = (
            ThreadPoolExecutor(4),
            ThreadPoolExecutor(1),
            asyncio.Lock(),
        )
        self._waiting: list[_Request] = []
        self._draining: asyncio.Task[None] | None = None
        self.queued = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        """A place in the queue, for as long as a request takes."""
        if self.queued >= QUEUE_LENGTH:
            raise Busy(f"{QUEUE_LENGTH} requests are waiting, which is the limit; try again soon")
        self.queued += 1
        try:
            yield
        finally:
            self.queued -= 1

    async def call[T](
        self,
        function: Callable[[], T],
        size: int = 0,
        gone: Gone | None = None,
        begun: bool = False,
    ) -> tuple[T, list[str]]:
        """The result, and the notices given on the way.

        Work that has `begun` is never turned away.
        """
        large, loop = size > _LARGE_BYTES, asyncio.get_running_loop()
        with nullcontext() if begun else self.place():
            async with self._large_turn if large else nullcontext():
                if gone and (large or begun) and await gone():
                    raise Abandoned
                return await loop.run_in_executor(
                    self._large_pool if large else self._pool, _noticing, function
                )

    async def predict(
        self, inputs: list[Any], options: dict[str, Any], size: int = 0, gone: Gone | None = None
    ) -> Reply:
        """No timer holds a batch open: it is whatever has reached the server by then."""
        model = self._service.model
        if size > _LARGE_BYTES or not model.task.independent_inputs or options.get("explain"):
            cost = size * (100 if options.get("explain") else 1)
            results, notices = await self.call(lambda: _predict(model, inputs, options), cost, gone)
            return reply_of(model, results, notices)
        with self.place():
            request = _Request(inputs, options, size, asyncio.get_running_loop().create_future())
            self._waiting.append(request)
            self._draining = self._draining or asyncio.create_task(self._drain())
            return await request.reply

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            await self._let_arrivals_in()
            requests, self._waiting, model = self._waiting, [], self._service.model
            if sum(request.size for request in requests) < _TINY_BYTES:
                replies = _answer(model, requests)
            else:
                replies = await loop.run_in_executor(self._pool, _answer, model, requests)
            for request, reply in replies:
                if request.reply.cancelled():
                    continue
                if isinstance(reply, Exception):
                    request.reply.set_exception(reply)
                else:
                    request.reply.set_result(reply_of(model, reply))
        self._draining = None

    async def _let_arrivals_in(self) -> None:
        """A request takes two turns of the event loop to get here from its socket."""
        for _ in range(_MOST_ROUNDS):
            before = len(self._waiting)
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            if len(self._waiting) == before:
                return


def reply_of(model: Model, results: Any, notices: list[str] | None = None) -> Reply:
    return {"version": model.version, "results": results} | (
        {"notices": [*dict.fromkeys(notices)]} if notices else {}
    )


def _noticing[T](function: Callable[[], T]) -> tuple[T, list[str]]:
    with collecting_notices() as notices:
        return function(), notices


def _predict(model: Model, inputs: Any, options: dict[str, Any]) -> list[Result]:
    """Straight to the task: `Model.predict` would take a string for the name of a file."""
    check_options(model.task, options)
    return model.task.predict(model.engine, inputs, **options)


def _answer(
    model: Model, requests: list[_Request]
) -> list[tuple[_Request, list[Result] | Exception]]:
    groups = defaultdict(list)
    for request in requests:
        groups[repr(request.options)].append(request)
    return [
        pair
        for group in groups.values()
        for pair in zip(group, _together(model, group), strict=True)
    ]


def _together(model: Model, group: list[_Request]) -> list[list[Result] | Exception]:
    try:
        inputs = [one for request in group for one in request.inputs]
        results = _predict(model, inputs, group[0].options)
        if len(group) == 1:
            return [results]
        if len(results) != len(inputs):
            raise SeqkitError("the inputs cannot be told apart")
    except Exception as error:  # one bad request must not fail the others
        return [error] if len(group) == 1 else [_together(model, [each])[0] for each in group]
    remaining = iter(results)
    shares = [list(itertools.islice(remaining, len(request.inputs))) for request in group]
    for share in shares if not model.task.takes_text else ():
        for position, result in enumerate(share):  # in its own request, not in the batch
            result.update({"input": position} if isinstance(result.get("input"), int) else {})
    return [*shares]
