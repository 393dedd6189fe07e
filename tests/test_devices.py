"""Training off the CPU. Without a GPU, torch's `meta` device shows a misplaced tensor."""

from collections import defaultdict
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from support import (
    LABELLED,
    POEM,
    chinese,
    cli,
    sensor_windows,
    spellings,
    train,
    trips,
    wave_table,
)

import seqkit
from seqkit.data.streams import Stream
from seqkit.training.batches import to_device
from seqkit.workflows.prepare import prepare

PICTURES = np.random.default_rng(0).integers(0, 255, (40, 8, 8), np.uint8), ["a", "b"] * 20
JOBS = [
    ("classify", LABELLED, {}),
    ("lm", POEM, {"model.weight_dropout": 0.1}),
    ("lm", POEM, {"model.input": "one_hot"}),
    ("vectors", sensor_windows(40), {}),
    ("vectors", PICTURES, {"model.pooling": "flatten"}),
    ("forecast", wave_table(300), {}),
    ("forecast", wave_table(300), {"train.sampling": "sequential"}),
]
OTHER_JOBS = [
    ("tag", trips(100), {}),
    ("transduce", spellings(100), {}),
    ("hanzi", chinese(200), {}),
    ("lm", POEM, {"model.layers": 2, "model.dropout": 0.1, "train.micro_batches": 2}),
]
needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def job_and_batches(task, data, settings):
    job = prepare(seqkit.load_config({"task": task}, settings), {"train": data})
    return job, list(job.datasets["train"].epoch(job.config.train, np.random.default_rng(0)))


@pytest.mark.parametrize("ahead", [0, 500, 2**28])
@pytest.mark.parametrize("case", [JOBS[0], JOBS[1], JOBS[-1]])
def test_batches_sent_ahead_arrive_unchanged(case, ahead):
    _, batches = job_and_batches(*case)
    fed = list(to_device(batches, torch.device("cpu"), ahead=ahead))
    for batch, ((sent,), scored) in zip(batches, fed, strict=True):
        np.testing.assert_array_equal(sent.inputs["inputs"], batch.named_inputs["inputs"])
        np.testing.assert_array_equal(sent.targets["output"], batch.named_targets["output"])
        np.testing.assert_array_equal(sent.lengths, batch.lengths)
        assert sent.continues == batch.continues
        assert scored == batch.scored
    copies = {each.micro_batches[0].inputs["inputs"].untyped_storage().data_ptr() for each in fed}
    assert (len(copies) == 1) == (ahead == 2**28)


@pytest.mark.parametrize("case", JOBS)
def test_a_network_off_the_cpu_makes_no_tensor_on_it(case, monkeypatch):
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda _: False)  # autocast knows no meta
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    job, batches = job_and_batches(*case)
    network = seqkit.Network.build(job.task.network(), job.config.model).to("meta")
    inputs, targets, lengths, _ = next(to_device(batches, torch.device("meta"))).micro_batches[0]
    if lengths is not None:  # torch's unpacking reads values, and meta tensors have none
        lengths.fill_(inputs["inputs"].shape[1])
    network.head.loss(
        network(inputs, lengths, None, targets)[0]["output"], targets["output"]
    ).backward()
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@pytest.mark.parametrize("device", ["cuda:99", "gpu"])
def test_a_missing_device_is_a_plain_error(device):
    folder = train("classify", LABELLED).folder
    refused = cli("predict", "--model", folder, "--device", device, "Rossi", status=2)
    assert f"{device!r} cannot be used here" in refused.stderr


@needs_a_gpu
@pytest.mark.parametrize(("task", "data", "settings"), JOBS + OTHER_JOBS)
def test_a_model_trained_on_cuda_opens_anywhere(task, data, settings):
    model = train(task, data, settings, device="cuda")
    on_cuda, on_cpu = (each.evaluate(data) for each in (seqkit.load(model.folder, "cuda"), model))
    numbers = {name: value for name, value in on_cpu.items() if isinstance(value, float)}
    assert numbers
    assert {name: on_cuda[name] for name in numbers} == pytest.approx(numbers, rel=1e-2, abs=1e-2)


def learnt_from_a_stream(model, **training):
    """The loss at each step."""
    torch.manual_seed(0)
    backbone = seqkit.build_backbone(8, hidden=32, **model)
    network = seqkit.Network(seqkit.TokenInput(128, 8), backbone, seqkit.TokenHead(32, 128))
    config = seqkit.TrainConfig(
        epochs=2, batch_size=8, bptt=16, lr=0.01, precision="fp32", **training
    )
    text = Stream(np.frombuffer(" ".join(POEM).encode(), np.uint8))
    history = seqkit.Trainer(network, config).fit(text, text)
    return [point["loss"] for point in history.steps]


@needs_a_gpu
@pytest.mark.parametrize("sampling", ["sequential", "random"])
@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_a_cuda_graph_learns_as_stock_torch_does_on_the_cpu(cell, sampling):
    replayed, plain = (
        learnt_from_a_stream({"cell": cell}, sampling=sampling, device=device, kernels=kernels)
        for device, kernels in (("cuda", "auto"), ("cpu", "torch"))
    )
    assert replayed == pytest.approx(plain, rel=1e-2)
    assert replayed[-1] < replayed[0] / 5


@needs_a_gpu
def test_weight_dropout_on_cuda_learns_as_it_does_in_stock_torch():
    replayed, plain = (
        learnt_from_a_stream(
            {"weight_dropout": 0.5}, sampling="sequential", device="cuda", kernels=kernels
        )
        for kernels in ("auto", "torch")
    )
    assert replayed == pytest.approx(plain, rel=1e-3)


@needs_a_gpu
@pytest.mark.parametrize("where", ["tokens", "layers", "head", "nowhere"])
def test_a_cuda_graph_draws_new_dropout_at_each_step(where):
    share = defaultdict(float, {where: 0.5})
    network = seqkit.Network(
        seqkit.TokenInput(128, 8, share["tokens"]),
        seqkit.build_backbone(8, hidden=32, layers=2, dropout=share["layers"]),
        seqkit.TokenHead(32, 128, dropout=share["head"]),
    )
    config = seqkit.TrainConfig(
        device="cuda", epochs=1, batch_size=8, bptt=16, lr=1e-20, sampling="random"
    )
    always_the_same = Stream(np.full(1000, 7, np.uint8))
    steps = seqkit.Trainer(network, config).fit(always_the_same).steps
    assert len(steps) > 3
    assert len({point["loss"] for point in steps}) == (1 if where == "nowhere" else len(steps))
