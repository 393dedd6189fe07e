import copy
import math
import platform

import numpy as np
import psutil
import pytest
import torch
from support import LABELLED, POEM, train, weights

import seqkit
from seqkit import SeqkitError, Stream, TrainConfig, Trainer
from seqkit.training.optimizer import _whitening, learning_rate

IDS = np.random.default_rng(0).integers(0, 7, 400)


def network():
    torch.manual_seed(0)
    backbone = seqkit.build_backbone(7, cell="lstm", hidden=12)
    return seqkit.Network(seqkit.TokenInput(7), backbone, seqkit.TokenHead(12, 7))


def config(**settings):
    plain = {"batch_size": 4, "bptt": 6, "sampling": "sequential", "epochs": 2, "threads": 1}
    return TrainConfig(**plain | {"precision": "fp32", "device": "cpu"} | settings)


@pytest.mark.parametrize("sampling", ["sequential", "random"])
@pytest.mark.parametrize(
    ("name", "rule", "extra"),
    [
        ("adamw", torch.optim.AdamW, {}),
        ("adam", torch.optim.Adam, {}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9}),
    ],
)
def test_training_matches_a_plain_torch_loop(sampling, name, rule, extra):
    settings = config(
        sampling=sampling, optimizer=name, lr=0.01, clip=0.1, weight_decay=0.01, **extra
    )
    ours = network()
    theirs = copy.deepcopy(ours)
    Trainer(ours, settings).fit(Stream(IDS))

    optimizer = rule(theirs.parameters(), lr=0.01, weight_decay=0.01, **extra)
    for epoch in range(2):
        state = None
        for batch in Stream(IDS).epoch(settings, np.random.default_rng([0, epoch])):
            x = torch.nn.functional.one_hot(torch.tensor(batch.inputs.T), 7).float()
            outputs, end = theirs.backbone.rnn(x, state)
            state = tuple(part.detach() for part in end) if sampling == "sequential" else None
            scores = theirs.head.linear(outputs).flatten(0, 1)
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(
                scores, torch.tensor(batch.targets.T).flatten()
            ).backward()
            torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.1)
            optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("pieces", [3, 6])
def test_micro_batches_change_nothing_even_with_more_of_them_than_rows(pieces):
    whole, split = network(), network()
    Trainer(whole, config()).fit(Stream(IDS))
    Trainer(split, config(micro_batches=pieces)).fit(Stream(IDS))
    torch.testing.assert_close(whole.state_dict(), split.state_dict(), atol=1e-5, rtol=0)


def test_muon_steps_along_the_singular_vectors_with_their_values_evened_out():
    torch.manual_seed(0)
    gradient = torch.randn(40, 10) * torch.logspace(0, -1.5, 10)
    left, _, right = torch.linalg.svd(gradient, full_matrices=False)
    values = left.T @ gradient @ _whitening(gradient, torch.matmul) @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-3, rtol=0)
    assert 0.6 < values.diag().min() <= values.diag().max() < 1.25


def test_the_schedule_warms_up_and_decays():
    linear, cosine = (TrainConfig(lr=2, warmup=0.2, decay=decay) for decay in ("linear", "cosine"))
    rates = [learning_rate(linear, step / 10, (step + 1) / 10) for step in range(10)]
    assert rates == pytest.approx([1, 2, 2, 1.75, 1.5, 1.25, 1, 0.75, 0.5, 0.25])
    assert learning_rate(cosine, 0.4, 0.5) == pytest.approx(1 + math.sqrt(0.5))


def test_early_stopping_keeps_the_best_weights():
    trainer = Trainer(network(), config(epochs=50, lr=0.05, patience=3))
    history = trainer.fit(Stream(IDS[:300]), Stream(IDS[300:]))
    assert (history.stopped, history.epoch) == ("patience", history.best_epoch + 3)
    best = min(point["loss"] for point in history.epochs)
    assert trainer.evaluate(Stream(IDS[300:]))["loss"] == pytest.approx(best)


def test_the_reported_metrics_are_those_of_the_saved_weights():
    noise = ["".join(each) for each in np.random.default_rng(0).choice(list("abcdefgh"), (60, 9))]
    settings = {"model.hidden": 64, "model.dropout": 0, "model.markov": 0}
    model = train("lm", noise, settings, epochs=25, decay="none")
    history = model.run.json("history.json")
    assert history["best_epoch"] < history["epoch"]
    best = history["epochs"][history["best_epoch"] - 1]["loss"]
    assert model.metrics["valid"]["loss"] == pytest.approx(best, abs=1e-4)


def test_max_seconds_ends_training_with_a_validated_model():
    history = Trainer(network(), config(epochs=10**6, max_seconds=0.2)).fit(
        Stream(IDS), Stream(IDS)
    )
    assert history.stopped == "max_seconds"
    assert history.epochs[-1]["step"] == history.step


def test_one_epoch_gives_a_curve():
    history = Trainer(network(), config(epochs=1)).fit(Stream(IDS))
    assert len(history.steps) == history.step > 10
    assert history.steps[0]["loss"] == pytest.approx(math.log(7), abs=0.1)
    assert all(0 <= point["accuracy"] <= 1 for point in history.steps)


def test_a_nan_loss_names_its_step_and_leaves_the_checkpoint(tmp_path):
    class Spoilt(seqkit.TokenHead):
        calls = 0

        def loss(self, prediction, targets):
            self.calls += 1
            return super().loss(prediction, targets) * (math.nan if self.calls == 3 else 1)

    spoilt, path = network(), tmp_path / "checkpoint"
    spoilt = seqkit.Network(spoilt.input, spoilt.backbone, Spoilt(12, 7))
    with pytest.raises(SeqkitError, match=r"at step 3\."):
        Trainer(spoilt, config(batch_size=30, epochs=900), path).fit(Stream(IDS))
    saved = seqkit.training.checkpoint.load(path)
    assert saved[0].step == 2
    assert all(weight.isfinite().all() for weight in saved[1]["weights"].values())


def test_23_tokens_score_the_same_at_any_batch_size():
    class Batched(Stream):
        def evaluation(self):
            return super().evaluation(size)

    each, ids = network(), torch.tensor(IDS[:23])
    wanted = torch.nn.functional.cross_entropy(each(ids[None, :-1])[0][0], ids[1:]).item()
    for size in (1, 4):  # noqa: B007
        assert Trainer(each, config()).evaluate(Batched(IDS[:23]))["loss"] == pytest.approx(wanted)


@pytest.mark.parametrize(("task", "data"), [("classify", LABELLED), ("lm", POEM)])
def test_a_seed_decides_the_weights(task, data):
    first, again, other = (weights(train(task, data, seed=seed).folder) for seed in (1, 1, 2))
    assert all((first[name] == again[name]).all() for name in first)
    assert (first["head.linear.weight"] != other["head.linear.weight"]).all()


def test_a_model_too_large_for_memory_is_refused_and_leaves_no_folder(tmp_path):
    with pytest.raises(SeqkitError, match=r"GB.*model\.hidden"):
        train("lm", POEM, {"model.hidden": 10**6})
    assert not list(tmp_path.glob("runs/lm/*"))


@pytest.mark.parametrize("optimizer", ["adamw", "adam", "sgd"])
def test_another_optimizer_alone_still_learns(optimizer):
    metrics = train("lm", POEM, optimizer=optimizer, epochs=8).metrics
    assert metrics["test"]["loss"] < metrics["baselines"]["unigram"]["loss"] / 3


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to keep memory")
def test_memory_goes_back_to_the_system_once_training_has_ended():
    Trainer(network(), config()).fit(Stream(IDS))
    large = np.ones(200 * 2**20, np.uint8)
    held = psutil.Process().memory_info().rss
    del large
    assert held - psutil.Process().memory_info().rss > 100 * 2**20
