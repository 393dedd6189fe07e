"""What can be known of a GPU without one: torch's `meta` device refuses tensors of any other."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from support import LABELLED, POEM, cli, sensor_windows, train, wave_table

import seqkit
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


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(("task", "data", "settings"), JOBS)
def test_a_model_trained_on_cuda_opens_anywhere(task, data, settings):
    model = train(task, data, settings, device="cuda")
    metric = "mse" if task == "forecast" else "loss"
    on_cuda = seqkit.load(model.folder, "cuda").evaluate(data)[metric]
    assert on_cuda == pytest.approx(model.evaluate(data)[metric], rel=1e-2, abs=1e-2)
