"""The CPU recurrence, held to torch.nn's own modules."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import seqkit
from seqkit.models.backbones import Lookup
from seqkit.models.dropout import dropout
from seqkit.models.kernels.products import Linear, linear, weight_gradient
from seqkit.models.precision import computing_in

CELLS = [{"cell": "rnn"}, {"cell": "rnn", "activation": "relu"}, {"cell": "gru"}, {"cell": "lstm"}]
each_cell = pytest.mark.parametrize("cell", CELLS, ids=lambda cell: "-".join(cell.values()))


def stock(module, x, lengths, state):
    packed = pack_padded_sequence(x, lengths, enforce_sorted=False)
    outputs, end = module(packed, state if len(state) == 2 else state[0])
    return pad_packed_sequence(outputs, total_length=len(x))[0], end if len(state) == 2 else (end,)


def with_gradients(outputs, state, leaves):
    generator = torch.Generator().manual_seed(1)
    loss = sum(
        (t.float() * torch.randn(t.shape, generator=generator)).sum() for t in (outputs, *state)
    )
    return [outputs.float(), *state, *torch.autograd.grad(loss, leaves)]


def compare(backbone, lengths, features, tokens=False, gain=1.0, tolerance=1e-5, precision="fp32"):
    lengths = torch.tensor(lengths)
    shape = (int(lengths.max()), len(lengths))
    source = (torch.randn(*((3,) if tokens else shape), features) * gain).requires_grad_()
    ids = torch.randint(3, shape)
    state = tuple(torch.randn_like(p).requires_grad_() for p in backbone.zero_state(len(lengths)))
    leaves = [source, *state, *backbone.parameters()]
    with computing_in(precision, source.device):
        ours = backbone(Lookup(source, ids) if tokens else source, lengths, state)
    theirs = stock(backbone.rnn, source[ids] if tokens else source, lengths, state)
    for got, wanted in zip(
        with_gradients(*ours, leaves), with_gradients(*theirs, leaves), strict=True
    ):
        assert (got - wanted).abs().max() <= tolerance * max(1, wanted.abs().max())


@each_cell
@given(
    hidden=st.integers(1, 40),
    layers=st.integers(1, 3),
    bidirectional=st.booleans(),
    bias=st.booleans(),
    tokens=st.booleans(),
    lengths=st.lists(st.integers(1, 9), min_size=1, max_size=5),
)
def test_outputs_and_all_gradients_match(
    cell, tokens, lengths, hidden, layers, bidirectional, bias
):
    torch.manual_seed(0)
    shape = {"hidden": hidden, "layers": layers, "bidirectional": bidirectional, "bias": bias}
    compare(seqkit.build_backbone(5, **cell, **shape), lengths, 5, tokens)


@each_cell
@pytest.mark.parametrize(
    ("lengths", "hidden", "gain"),
    [([600, 433], 8, 1), ([9, 4], 16, 30), ([30] * 47 + [11], 128, 1)],
    ids=["long", "saturated", "large enough for oneDNN"],
)
def test_hard_cases_match(cell, lengths, hidden, gain):
    torch.manual_seed(0)
    compare(seqkit.build_backbone(6, **cell, hidden=hidden), lengths, 6, gain=gain)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
@pytest.mark.parametrize(
    ("precision", "hidden", "tolerance"), [("bf16", 128, 0.03), ("int16", 129, 0.01)]
)
def test_lower_precisions_are_close(cell, precision, hidden, tolerance):
    torch.manual_seed(0)
    backbone = seqkit.build_backbone(8, cell=cell, hidden=hidden, bidirectional=True)
    compare(backbone, [30] * 47 + [11], 8, tolerance=tolerance, precision=precision)


@pytest.mark.parametrize("int16", [False, True])
@given(
    rows=st.integers(500, 1100),
    inputs=st.integers(90, 150),
    outputs=st.integers(90, 150),
    size=st.sampled_from([1e-9, 1.0, 1e9]),
    alike=st.booleans(),
)
def test_large_products_and_their_gradients_match(int16, rows, inputs, outputs, size, alike):
    torch.manual_seed(0)
    draw = torch.ones if alike else torch.randn  # equal numbers give the largest sums of integers
    x, weight, d_output = draw(rows, inputs) * size, draw(outputs, inputs), draw(rows, outputs)
    leaves = [each.requires_grad_() for each in (x, weight, draw(outputs) * size)]
    ours, theirs = (
        (found, *torch.autograd.grad(found, leaves, d_output))
        for found in (Linear.apply(*leaves, int16), torch.nn.functional.linear(*leaves))
    )
    for got, wanted in zip(ours, theirs, strict=True):
        assert (got - wanted).abs().max() <= (2e-3 if int16 else 1e-4) * wanted.abs().max()


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
def test_integers_do_not_hide_what_is_not_finite(bad):
    x = torch.ones(600, 100)
    x[7, 3] = bad
    assert linear(x, torch.ones(99, 100), int16=True).isfinite().all(1).sum() == 599
    assert weight_gradient(x, torch.ones(600, 99), int16=True).isfinite().all(1).sum() == 99


@each_cell
def test_two_forward_passes_before_a_backward_pass(cell):
    backbone = seqkit.build_backbone(4, **cell, hidden=8)
    first, second = torch.randn(2, 5, 3, 4)
    ours, theirs = (
        torch.autograd.grad((run(first)[0] * run(second)[0]).sum(), list(backbone.parameters()))
        for run in (backbone, backbone.rnn)
    )
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-5)


def test_two_threads_share_one_backbone():
    backbone = seqkit.build_backbone(4, cell="lstm", hidden=32, bidirectional=True)
    inputs = list(torch.randn(24, 40, 6, 4))

    def gradients(x):
        return torch.autograd.grad(backbone(x)[0].square().sum(), list(backbone.parameters()))

    with ThreadPoolExecutor(2) as pool:
        torch.testing.assert_close(list(pool.map(gradients, inputs)), [*map(gradients, inputs)])


@each_cell
def test_nan_is_not_hidden(cell):
    outputs, _ = seqkit.build_backbone(2, **cell, hidden=20)(torch.full((1, 1, 2), torch.nan))
    assert outputs.isnan().all()


def test_a_wrong_state_or_token_is_refused_before_a_kernel_reads_it():
    backbone = seqkit.build_backbone(2, cell="gru", hidden=4)
    with pytest.raises(ValueError, match="state"):
        backbone(torch.zeros(3, 5, 2), state=backbone.zero_state(2))
    with pytest.raises(IndexError):
        backbone(Lookup(torch.zeros(2, 2), torch.full((3, 5), 7)))


@pytest.mark.parametrize("pooling", ["last", "mean", "max", "flatten"])
def test_pooling_matches_a_row_run_alone_without_padding(pooling):
    head = seqkit.LabelHead(12, 3, pooling, bidirectional=True, steps=30)
    backbone = seqkit.build_backbone(8, cell="gru", hidden=6, bidirectional=True)
    network = seqkit.Network(seqkit.TokenInput(9, 8), backbone, head).eval()
    ids = torch.randint(2, 9, (2, 30))
    outputs, end = copy.deepcopy(backbone.rnn)(network.input(ids[:1, :2]))
    pooled = {
        "last": end.flatten(),
        "mean": outputs.mean(0)[0],
        "max": outputs.amax(0)[0],
        "flatten": torch.cat([outputs.flatten(), torch.zeros(28 * 12)]),
    }
    torch.testing.assert_close(
        network(ids, torch.tensor([2, 30]))[0][0], head.linear(pooled[pooling])
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(100_001), 0.3, training=True)
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
