"""Classical methods as modules, so that they run, and are exported, with the network."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.arrays import Array
from seqkit.data.batch import IGNORE, INPUTS, Dataset
from seqkit.data.examples import Examples
from seqkit.data.replay import examples_for

Product = Callable[[Tensor], Tensor]


class Member(nn.Module):
    """It has buffers and no parameters: `fit` works them out, and gradients never touch them."""

    reads: tuple[str, ...] = (INPUTS,)
    context = 0  # earlier steps of a stream that it needs, which the network keeps in its state

    def learn(self, data: Dataset, head: str) -> None:
        examples = examples_for(head, data)
        self.fit(examples, np.asarray(examples.named_targets[head]))

    def fit(self, data: Examples, targets: Array) -> None:
        """Learn from these examples, on top of what the buffers hold."""
        raise NotImplementedError

    def forward(self, lengths: Tensor, *inputs: Tensor) -> Tensor:
        """Scores [batch, outputs]."""
        raise NotImplementedError


def some_rows(data: Examples, targets: Array, name: str, most_steps: float) -> Array:
    """The rows to fit to: all that have a target or, of very much data, a random part."""
    rows = (
        np.flatnonzero(targets != IGNORE) if targets.dtype.kind == "i" else np.arange(len(targets))
    )
    rows = np.random.default_rng(0).permutation(rows)
    steps = data.named_inputs[name].lengths[rows].cumsum()
    return np.sort(rows[: max(2, np.searchsorted(steps, most_steps, "right"))])


def as_columns(targets: Array, outputs: int, loss: str) -> Tensor:
    """Targets [rows, outputs] for a linear model: numbers as they are, and labels as 1 or -1."""
    given = torch.from_numpy(targets)
    if loss == "cross_entropy":
        given = nn.functional.one_hot(given.long(), outputs)
    given = given.float().reshape(len(given), -1)
    return given if loss == "squared" else 2 * given - 1


def widened(table: Tensor, outputs: int) -> Tensor:
    """The table with columns of zeros for labels that are new."""
    return nn.functional.pad(table.float(), (0, outputs - table.shape[-1]))


def solve_linear(
    times: Product,
    times_transposed: Product,
    start: Tensor,
    targets: Tensor,
    cost: Tensor,
    hinge: bool,
) -> Tensor:
    """The weights w that minimise |w|²/2 plus `cost` times the squared errors of start + X w.

    With `hinge` a score past its target is no error, which makes it a linear SVM. X is given by
    its products. Each column is a problem of its own, solved by conjugate gradients.
    """
    lowest = torch.where(hinge & (targets < 0), 0, -torch.inf)
    highest = torch.where(hinge & (targets > 0), 0, torch.inf)
    misses, cost = start - targets, 2 * cost
    errors = misses.clamp(lowest, highest)
    gradient = times_transposed(cost * errors)
    weights, direction = torch.zeros_like(gradient), -gradient
    first = size = _dots(gradient, gradient)
    for _ in range(60):
        change, step = times(direction), torch.zeros_like(size)
        along, length, pull = _dots(weights, direction), _dots(direction, direction), cost * change
        curvature = pull * change
        for _ in range(2 if hinge else 1):  # Newton's method along the line
            slope = along + step * length + _dots(errors, pull)
            step -= slope / (length + _dots(errors.sign_().abs_(), curvature) + 1e-20)
            torch.addcmul(misses, change, step, out=errors).clamp_(lowest, highest)
        weights.addcmul_(direction, step)
        misses.addcmul_(change, step)
        before, gradient = gradient, times_transposed(cost * errors).add_(weights)
        last, size = size, _dots(gradient, gradient)
        if size.sum() <= 1e-6 * first.sum():
            break
        turn = (size - _dots(gradient, before)) / (last + 1e-20)
        direction.mul_(turn.clamp(min=0)).sub_(gradient)
    return weights


def _dots(a: Tensor, b: Tensor) -> Tensor:
    """The dot product of each column."""
    return (a * b).sum(0)
