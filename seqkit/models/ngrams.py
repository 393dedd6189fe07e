"""Members that read a text's n-grams. They remember spellings that a recurrence smooths over.

Neither stores an n-gram that only one training text holds, so no text can be pieced together.
"""

import random
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from seqkit.arrays import Array
from seqkit.data.examples import Examples, Ragged
from seqkit.models.kneser_ney import ngram_weights
from seqkit.models.members import Member, as_columns, solve_linear, some_rows, widened

LEAST_TEXTS = 2
_MOST_STEPS = 1_500_000  # to fit to
_MOST_WEIGHTS = 2**24
_VECTOR_SCALE = 3  # a pretrained vector says more than the n-grams, so it is penalised less
_PROBES = 6  # one bucket in a million holds more keys, and then hides the last


def hash_ngrams(ids: Tensor, factors: Tensor) -> Tensor:
    """[batch, steps, order]: a key for the n-gram of each length that ends at each step."""
    order, ids = len(factors), ids.long()
    padded, keys = nn.functional.pad(ids, (order, 0)), [ids * factors[0]]
    for back in range(1, order):
        keys.append(keys[-1] + padded[:, order - back : -back] * factors[back])
    return torch.stack(keys, 2)


class _Texts(NamedTuple):
    """Every step of some texts, end to end."""

    keys: Array  # [steps, order]
    text: Array  # [steps]: which one it is of
    shared: Array  # [steps, order]: whether enough different texts hold this n-gram
    number: Array  # [steps, order]: the n-gram's place in `distinct`
    distinct: Array
    texts_with: Array  # how many different texts hold each distinct n-gram


def _survey(ragged: Ragged, rows: Array, factors: Tensor, offsets: Array | int = 0) -> _Texts:
    batches = [rows[i : i + 256] for i in range(0, len(rows), 256)]
    batches = [
        each
        for batch in batches
        for each in ([batch] if ragged.lengths[batch].max() < 2000 else batch[:, None])
    ]
    padded = (torch.from_numpy(ragged.padded(batch)) for batch in batches)
    keys = torch.cat([hash_ngrams(ids, factors)[ids > 0] for ids in padded]).numpy() + offsets
    lengths = ragged.lengths[rows]
    text = np.repeat(np.arange(len(rows)), lengths)
    distinct, number = (each.numpy() for each in torch.from_numpy(keys).unique(return_inverse=True))
    # Copies of a text count once.
    digests = np.add.reduceat(keys[:, -1] * (keys[:, -1] >> 7), lengths.cumsum() - lengths)
    original = np.unique(digests, return_index=True, return_inverse=True)
    pairs = np.sort((number * len(rows) + original[1][original[2]][text, None]).ravel())
    texts_with = np.bincount(
        pairs[np.diff(pairs, prepend=-1) != 0] // len(rows), minlength=len(distinct)
    )
    return _Texts(keys, text, texts_with[number] >= LEAST_TEXTS, number, distinct, texts_with)


class NgramBag(nn.Module):
    """The TF-IDF vector of a text's n-grams, times a table. Row 0 is for unknown n-grams."""

    factors: Tensor
    rows: Tensor  # of the table, for each hash bucket
    idf: Tensor
    table: Tensor

    def __init__(self, order: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("factors", torch.tensor(random.Random(0).sample(range(2**31), order)))
        self.register_buffer("rows", torch.zeros(1, dtype=torch.int32))
        self.register_buffer("idf", torch.zeros(1))
        self.register_buffer("table", torch.zeros(1, outputs, dtype=torch.float16))

    def forward(self, ids: Tensor) -> Tensor:
        rows = self.rows[hash_ngrams(ids, self.factors) % len(self.rows)] * (ids > 0)[:, :, None]
        weights = self.idf[rows.flatten(1)][:, None]
        total = (weights @ self.table[rows.flatten(1)].float())[:, 0]
        return total / (weights.square().sum(2) + 1e-9).sqrt()

    def learn_ngrams(self, ragged: Ragged, rows: Array, outputs: int) -> tuple[Array, Array, Array]:
        """Give new n-grams rows. Returns these texts' TF-IDF matrix: texts, rows and values."""
        texts = _survey(ragged, rows, self.factors)
        common = np.argsort(-texts.texts_with, kind="stable")[: _MOST_WEIGHTS // outputs]
        common = common[texts.texts_with[common] >= LEAST_TEXTS]
        if len(self.rows) == 1:
            self.rows = torch.zeros(_prime_above(max(12 * len(common), 20_000)), dtype=torch.int32)
        index, buckets = self.rows.numpy(), texts.distinct % len(self.rows)
        new, first = np.unique(buckets[common], return_index=True)
        new, first = new[index[new] == 0], first[index[new] == 0]
        index[new] = len(self.idf) + np.arange(len(new))
        idf = 1 + np.log((1 + len(rows)) / (1 + texts.texts_with[common[first]]))
        self.idf = torch.cat([self.idf, torch.from_numpy(idf).float()])
        self.table = nn.functional.pad(widened(self.table, outputs), (0, 0, 0, len(new)))

        # A rare n-gram that falls in a common one's bucket must leave no trace there.
        found = (index[buckets] * (texts.texts_with >= LEAST_TEXTS))[texts.number].ravel()
        text, found = texts.text.repeat(texts.number.shape[1])[found > 0], found[found > 0]
        values = self.idf.numpy()[found]
        return text, found, values / np.sqrt(np.bincount(text, values**2))[text]


class NgramLinear(Member):
    """A linear SVM, or ridge regression, on the n-grams of some inputs, and perhaps one vector."""

    dense: Tensor
    bias: Tensor

    def __init__(
        self,
        outputs: int,
        loss: str,
        orders: Mapping[str, int],
        vector: tuple[str, int] | None,
        cost: float,
        balance: float,
    ) -> None:
        super().__init__()
        self.outputs, self.loss, self.cost, self.balance = outputs, loss, cost, balance
        self.reads = (*orders, *(vector[:1] if vector else ()))
        self.bags = nn.ModuleList(NgramBag(order, outputs) for order in orders.values())
        self.register_buffer("dense", torch.zeros(vector[1] if vector else 0, outputs))
        self.register_buffer("bias", torch.zeros(outputs))

    def forward(self, lengths: Tensor, *inputs: Tensor) -> Tensor:
        scores = self.bias + inputs[-1][:, 0].float() @ self.dense if len(self.dense) else self.bias
        return sum((bag(ids) for bag, ids in zip(self.bags, inputs, strict=False)), scores)

    def fit(self, data: Examples, targets: Array) -> None:
        rows = some_rows(
            data, targets, self.reads[len(self.bags) - 1], _MOST_STEPS * min(1, 100 / self.outputs)
        )
        bags: list[NgramBag] = [*self.bags]
        inputs = [data.named_inputs[name] for name in self.reads]
        blocks = [
            bag.learn_ngrams(ragged, rows, self.outputs)
            for bag, ragged in zip(bags, inputs, strict=False)
        ]
        sizes = [len(bag.table) for bag in bags]
        starts = np.cumsum([0, *sizes])
        text, column, values = (
            np.concatenate(each)
            for each in zip(
                *((t, c + at, v) for (t, c, v), at in zip(blocks, starts, strict=False)),
                strict=True,
            )
        )
        by_text = _SparseRows.of(text, column, values, len(rows), int(starts[-1]))
        by_ngram = _SparseRows.of(column, text, values, int(starts[-1]), len(rows))
        vectors = (
            torch.from_numpy(inputs[-1].values[rows]).float()
            if len(self.dense)
            else torch.empty(len(rows), 0)
        )
        vectors = torch.cat([_VECTOR_SCALE * vectors, torch.ones(len(rows), 1)], 1)

        wanted = as_columns(targets[rows], self.outputs, self.loss)
        cost = torch.full((len(rows), 1), self.cost)
        if self.loss == "cross_entropy":
            weight = torch.from_numpy(
                np.bincount(targets[rows])[targets[rows], None] ** -self.balance
            )
            cost *= weight / weight.mean()

        def times(weights: Tensor) -> Tensor:
            return by_text.times(weights).addmm_(vectors, weights[starts[-1] :])

        def times_transposed(errors: Tensor) -> Tensor:
            return torch.cat([by_ngram.times(errors), vectors.T @ errors])

        tables = [bag.table for bag in bags]
        others = self.dense / _VECTOR_SCALE, self.bias[None]
        weights = torch.cat([*tables, *(widened(each, self.outputs) for each in others)])
        weights += solve_linear(
            times, times_transposed, times(weights), wanted, cost, self.loss != "squared"
        )
        *tables, dense, bias = weights.split([*sizes, len(self.dense), 1])
        self.dense, self.bias = _VECTOR_SCALE * dense, bias[0].clone()
        for bag, table in zip(bags, tables, strict=True):
            bag.table = table.half()


class _SparseRows(NamedTuple):
    columns: Tensor
    starts: Tensor
    values: Tensor

    @classmethod
    def of(cls, rows: Array, columns: Array, values: Array, height: int, width: int) -> _SparseRows:
        places, which = torch.from_numpy(rows * width + columns).unique(return_inverse=True)
        sums = torch.bincount(which, torch.from_numpy(values), len(places)).float()
        return cls(places % width, torch.searchsorted(places, torch.arange(height) * width), sums)

    def times(self, matrix: Tensor) -> Tensor:
        return nn.functional.embedding_bag(
            self.columns, matrix, self.starts, mode="sum", per_sample_weights=self.values
        )


class NgramLanguageModels(Member):
    """An n-gram language model for each class: the text's log-probability, plus the `prior`.

    It is a sum over the text's n-grams, of rows of a table. Their keys stand in the order of
    their hash buckets, and row 0 is for unknown ones.
    """

    factors: Tensor
    prior: Tensor
    keys: Tensor
    starts: Tensor
    table: Tensor
    each_token: Tensor
    counts: Tensor  # of the texts of each class

    def __init__(self, reads: str, order: int, prior: list[float]) -> None:
        super().__init__()
        self.reads = (reads,)
        self.register_buffer("factors", torch.tensor(random.Random(0).sample(range(2**40), order)))
        self.register_buffer("prior", torch.tensor(prior), persistent=False)
        self.register_buffer("keys", torch.full((1,), -1))
        self.register_buffer("starts", torch.zeros(1, dtype=torch.int32))
        self.register_buffer("table", torch.zeros(1, len(prior), dtype=torch.float16))
        self.register_buffer("each_token", torch.zeros(len(prior)))
        self.register_buffer("counts", torch.zeros(len(prior)))

    def forward(self, lengths: Tensor, *inputs: Tensor) -> Tensor:
        keys = (hash_ngrams(inputs[0], self.factors) + self.factors.cumsum(0)).flatten(1)
        first, rows = self.starts[keys % len(self.starts)], []
        for tried in (
            (first + probe).clamp(max=len(self.keys) - 1) for probe in range(self._probes())
        ):
            rows.append(tried * (self.keys[tried] == keys))
        following = (inputs[0] > 0).sum(
            1, keepdim=True
        ) - 1  # no n-gram that ends in padding is known
        total = self.table[torch.stack(rows).amax(0)].float().sum(1)
        return total + following * self.each_token + self.prior

    def fit(self, data: Examples, targets: Array) -> None:
        rows, classes = some_rows(data, targets, self.reads[0], _MOST_STEPS), len(self.prior)
        texts = _survey(
            data.named_inputs[self.reads[0]], rows, self.factors, self.factors.cumsum(0).numpy()
        )
        labels = targets[rows][texts.text]
        table, each_token = ngram_weights(texts.number, texts.shared, texts.text, labels, classes)

        # An earlier fit and this one each count by their share of a class's texts.
        before, counts = (
            widened(self.counts, classes).numpy(),
            np.bincount(targets[rows], minlength=classes),
        )
        share = np.where(before > 0, counts / np.maximum(before + counts, 1), 1).astype(np.float32)
        commonest = np.argsort(-texts.texts_with, kind="stable")[: _MOST_WEIGHTS // classes]
        commonest = commonest[texts.texts_with[commonest] >= LEAST_TEXTS]
        keys, row = np.unique(
            np.append(self.keys[1:], texts.distinct[commonest]), return_inverse=True
        )
        merged = np.zeros((len(keys), classes), np.float32)
        merged[row[: len(self.keys) - 1]] = (1 - share) * widened(self.table[1:], classes).numpy()
        merged[row[len(self.keys) - 1 :]] += share * table(commonest)

        size = 8 * len(keys) + 1
        order = np.argsort(keys % size, kind="stable")
        self.keys = torch.from_numpy(np.append(-1, keys[order]))
        self.starts = torch.from_numpy(
            np.searchsorted(keys[order] % size, np.arange(size)) + 1
        ).int()
        self.table = torch.from_numpy(np.pad(merged[order], ((1, 0), (0, 0)))).half()
        self.each_token = widened(self.each_token, classes).lerp(
            torch.from_numpy(each_token).float(), torch.from_numpy(share)
        )
        self.counts = torch.from_numpy(before + counts).float()

    def _probes(self) -> int:
        """With eight buckets for each key, one key in ten thousand lies past the third."""
        return 3 if len(self.starts) > 4 * len(self.keys) else _PROBES


def _prime_above(limit: int) -> int:
    """A prime number of buckets spreads a linear hash evenly."""

    def odd_from(start: int, stop: float) -> Iterator[int]:
        return iter(range(start | 1, int(stop) + 1, 2))

    return next(n for n in odd_from(limit, 2 * limit) if all(n % d for d in odd_from(3, n**0.5)))
