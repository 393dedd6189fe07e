"""The Markov chains' table, against Kneser-Ney smoothing as a textbook writes it."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import LABELLED, train

from seqkit.data.examples import Ragged
from seqkit.models.ngrams import Chains
from seqkit.task import markov

START, END = 2, 3
texts = st.lists(st.integers(4, 7), min_size=1, max_size=8).map(lambda ids: (START, *ids, END))


def textbook(corpus, text, order, tokens):
    def grams(own, n):
        return [own[max(0, i - n + 1) : i + 1] for i in range(1, len(own))]

    def counts(n):
        raw = Counter(gram for own in corpus for gram in grams(own, n))
        if n == order:
            return raw
        longer = {gram for own in corpus for gram in grams(own, n + 1)}
        before = Counter(gram[1:] for gram in longer)
        return {gram: raw[gram] if gram[0] == START else before[gram] for gram in raw}

    total = 0.0
    for window in grams(text, order):
        chance = 1 / tokens
        for n in range(1, order + 1):
            gram = window[-n:]
            seen = {own: count for own, count in counts(n).items() if own[:-1] == gram[:-1]}
            spare = 0.8 * len(seen) + 1
            chance = (max(seen.get(gram, 0) - 0.8, 0) + spare * chance) / (sum(seen.values()) + 1)
        total += math.log(chance)
    return total


def windows_of(rows, order, earlier=None):
    sequences = Ragged.of([np.array(text) for text, _ in rows])
    return markov.count_windows(sequences, np.array([y for _, y in rows]), order, earlier)


def chain_scores(windows, asked):
    buffers = markov.weight_table(windows, 2)
    chains = Chains(2, len(buffers["keys"]), markov.FACTORS[: windows.shape[1] - 2], [0.0, 0.0])
    chains.load_state_dict({name: torch.tensor(own) for name, own in buffers.items()}, strict=False)
    padded = Ragged.of([np.array(text) for text in asked]).padded(np.arange(len(asked)))
    return chains(torch.tensor(padded)).numpy()


labelled = st.lists(st.tuples(texts, st.integers(0, 1)), min_size=1, max_size=12)


@given(labelled, st.lists(texts, min_size=1, max_size=3), st.integers(1, 5))
def test_the_table_gives_each_class_its_kneser_ney_log_probability(rows, asked, order):
    tokens = len({token for text, _ in rows for token in text})
    corpora = [[text for text, label in rows if label == own] for own in (0, 1)]
    wanted = [
        [textbook(own, text, order, tokens) + (len(text) - 1) * math.log(tokens) for own in corpora]
        for text in asked
    ]
    assert chain_scores(windows_of(rows, order), asked) == pytest.approx(np.array(wanted), abs=0.02)


@given(labelled, labelled)
def test_counting_in_two_goes_is_counting_once(first, second):
    in_two = windows_of(second, 3, windows_of(first, 3))
    assert in_two.tolist() == windows_of(first + second, 3).tolist()


def test_a_full_table_keeps_the_commonest_ngrams(monkeypatch):
    rows = [((START, 4, END), 0), ((START, 5, END), 1)] * 9 + [((START, 6, 7, 8, END), 1)]
    asked = [text for text, _ in rows[:2]]
    whole = chain_scores(windows_of(rows, 2), asked)
    monkeypatch.setattr(markov, "_MOST_WEIGHTS", 2 * 9)
    assert len(markov.weight_table(windows_of(rows, 2), 2)["keys"]) == 9 + 1
    assert chain_scores(windows_of(rows, 2), asked) == pytest.approx(whole)


def test_fine_tuning_adds_to_the_chains_and_forgets_nothing(classifier):
    rows = [(text + "ψ", label) for text, _ in LABELLED[:30] for label in ("East", "Far")]
    tuned = train("classify", rows, init_from=classifier.folder)
    scores, _ = tuned.task.scores(tuned.engine, ["rostov", "lorez", "rossini"])
    chosen = [tuned.task.labels[i] for i in scores[:, -1].argmax(axis=1)]
    assert chosen == ["North", "South", "West"]


def test_no_ngrams_leaves_the_recurrent_network_alone():
    model = train("classify", LABELLED, {"model.ngrams": 0})
    assert (model.config.model.markov, len(model.task.weights)) == (0, 1)
