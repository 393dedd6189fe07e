"""A forward and backward pass as a CUDA graph, which one call replays.

A small recurrence takes longer to launch, kernel by kernel, than a GPU takes to compute it.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from seqkit.models.backbones import Recurrent, State
from seqkit.models.heads import TokenHead
from seqkit.models.inputs import TokenInput
from seqkit.models.network import Network
from seqkit.training.batches import MicroBatch

# From a batch, the state before it and its count of targets, to its figures and the next state.
Backpropagation = Callable[[MicroBatch, State | None, int], tuple[Tensor, State]]


def can_capture(network: Network) -> bool:
    """A replay skips all Python, so it suits only modules known to decide nothing there."""
    parts = network, network.input, network.backbone, *network.heads.values()
    known = set(map(type, parts)) == {Network, TokenInput, Recurrent, TokenHead}
    # Given dropped weights, torch moves all of a recurrence's weights, and a graph keeps addresses.
    return known and not network.backbone.weight_dropout


class GraphedBackpropagation:
    """Captures the first batch that has no padding, and replays it for all of the same shape."""

    def __init__(self, network: Network, backpropagate: Backpropagation) -> None:
        self._network, self._eagerly = network, backpropagate
        self._parameters = list(network.parameters())
        self._graph = torch.cuda.CUDAGraph()
        self._shape: object = None

    def __call__(self, batch: MicroBatch, state: State | None, scored: int) -> tuple[Tensor, State]:
        shape = [tensor.shape for tensor in _tensors(batch)], scored
        if batch.lengths is not None or self._shape not in (None, shape):
            return self._eagerly(batch, state, scored)
        if not (state and batch.continues):
            state = self._network.backbone.zero_state(shape[0][0][0])
        if self._shape is None:
            self._capture(batch, state, scored)
            self._shape = shape
        for fixed, given in zip(self._arguments, (*_tensors(batch), *state), strict=True):
            fixed.copy_(given)
        self._graph.replay()
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient
        return self._figures.clone(), tuple(part.clone() for part in self._state)

    def _capture(self, batch: MicroBatch, state: State, scored: int) -> None:
        inputs, targets = ({key: x.clone() for key, x in each.items()} for each in batch[:2])
        batch, state = MicroBatch(inputs, targets, None, True), tuple(x.clone() for x in state)
        self._arguments = (*_tensors(batch), *state)
        device = state[0].device
        # Libraries set themselves up on first use, which cannot be captured.
        stream = torch.cuda.Stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.random.fork_rng([device]), torch.cuda.stream(stream):
            self._eagerly(batch, state, scored)
        self._network.zero_grad()
        with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
            self._figures, self._state = self._eagerly(batch, state, scored)
        self._gradients = [parameter.grad for parameter in self._parameters]


def _tensors(batch: MicroBatch) -> list[Tensor]:
    return [*batch.inputs.values(), *batch.targets.values()]
