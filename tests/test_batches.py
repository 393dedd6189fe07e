from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqkit import Examples, Ragged, SeqkitError, Stream, TrainConfig, Vocab
from seqkit import random_batches as random
from seqkit import sequential_batches as sequential
from seqkit.config import DataConfig
from seqkit.data.batch import IGNORE
from seqkit.data.splits import Split

rng = np.random.default_rng


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "<unk>", "<pad>", "张", ""]))), st.integers(1, 3)
)
def test_a_vocab_gives_back_frequent_tokens_and_marks_the_rest(sequences, min_count):
    vocab = Vocab.from_json(Vocab.build(sequences, min_count, specials=["<s>"]).to_json())
    for token, count in Counter(token for each in sequences for token in each).items():
        (id,) = vocab.encode([token])
        assert (id >= 3 and vocab.decode([id]) == [token]) if count >= min_count else id == 1


def test_an_extended_vocab_keeps_its_ids():
    first = Vocab.build(["aab"])
    assert first.extended(Counter("bbbcca")).tokens == [*first.tokens, "c"]


def test_sequential_rows_go_on_from_every_offset():
    offsets = set()
    for seed in range(60):
        batches = list(sequential(np.arange(31), 2, 5, rng(seed)))
        offsets.add(int(batches[0].inputs[0, 0]))
        assert [batch.continues for batch in batches] == [False] + [True] * (len(batches) - 1)
        rows = np.hstack([batch.inputs for batch in batches])
        assert (np.diff(rows) == 1).all()
    assert offsets == {0, 1, 2, 3, 4}


@given(
    st.sampled_from([random, sequential]), st.integers(1, 6), st.integers(1, 9), st.integers(0, 99)
)
def test_samplers_give_full_batches_with_y_one_step_on(sampler, rows, steps, extra):
    length = (rows + 1) * steps + extra
    batches = list(sampler(np.arange(length), rows, steps, rng(extra)))
    assert all(
        b.inputs.shape == (rows, steps) and (b.targets == b.inputs + 1).all() for b in batches
    )
    targets = np.concatenate([batch.targets.ravel() for batch in batches])
    assert len(set(targets)) == len(targets) > length - (rows + 1) * steps - 1


def test_random_windows_are_shuffled_and_start_from_zero_state():
    batches = list(random(np.arange(500), 1, 5, rng(0)))
    starts = [int(batch.inputs[0, 0]) for batch in batches]
    assert starts != sorted(starts)
    assert not any(batch.continues for batch in batches)


@given(st.integers(2, 7000), st.integers(1, 5))
def test_evaluation_scores_each_target_once(length, batch_size):
    batches = Stream(np.arange(length)).evaluation(batch_size)
    scored = np.concatenate([batch.targets[batch.targets != IGNORE] for batch in batches])
    assert sorted(scored) == list(range(1, length))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=80), st.integers(1, 9))
def test_an_epoch_holds_each_example_once_and_whole(lengths, batch_size):
    ragged = Ragged.of([np.full(n, i + 1) for i, n in enumerate(lengths)])
    seen = []
    for batch in Examples(ragged, np.arange(len(lengths))).epoch(
        TrainConfig(batch_size=batch_size), rng(0)
    ):
        assert len(batch.inputs) <= batch_size
        for row, length, i in zip(batch.inputs, batch.lengths, batch.targets, strict=True):
            assert row.tolist() == [i + 1] * lengths[i] + [0] * (len(row) - length)
            seen.append(i)
    assert sorted(seen) == list(range(len(lengths)))


def test_one_long_row_gets_a_batch_of_its_own():
    examples = Examples(Ragged.of([np.ones(3)] * 100 + [np.ones(90_000)]), np.zeros(101, int))
    assert max(b.inputs.size for b in examples.epoch(TrainConfig(batch_size=64), rng(0))) == 90_000


def test_balanced_sampling_evens_out_the_classes():
    examples = Examples(Ragged.of([np.ones(1)] * 1000), (np.arange(1000) < 10).astype(int))
    batches = examples.epoch(TrainConfig(sampling="balanced"), rng(0))
    assert np.concatenate([b.targets for b in batches]).mean() == pytest.approx(0.5, abs=0.06)


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 3)), min_size=60), st.integers(0, 9))
def test_a_split_keeps_equal_inputs_together(rows, seed):
    keys, labels = zip(*rows, strict=True)
    parts = Split(seed=seed).stratified(keys, labels)
    assert sorted(np.concatenate(parts)) == list(range(len(rows)))
    assert sum(len({keys[i] for i in part}) for part in parts) == len(set(keys))


def test_a_split_is_stratified_and_follows_its_seed():
    labels = np.array(["A"] * 900 + ["B"] * 99 + ["C"])
    train, valid, test = Split().stratified(range(1000), labels)
    assert [len(train), len(valid), len(test)] == [800, 100, 100]
    assert all(9 <= (labels[part] == "B").sum() <= 11 for part in (valid, test))
    assert "C" in labels[train]
    assert (Split().stratified(range(1000), labels)[1] == valid).all()
    assert (Split(seed=1).stratified(range(1000), labels)[1] != valid).any()


def test_counts_start_at_the_first_row_and_report_the_rest(caplog):
    split = Split.from_config(DataConfig(split=(5, 2, 1)))
    assert split.in_order(10) == [slice(0, 5), slice(5, 7), slice(7, 8)]
    assert "last 2 rows unused" in caplog.text
    with pytest.raises(SeqkitError, match="there are 7"):
        split.in_order(7)


def test_a_part_given_by_path_hands_its_share_to_training():
    assert Split.from_config(DataConfig(), ["train", "test"]).sizes(100) == [90, 10, 0]
