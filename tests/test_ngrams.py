"""The n-gram members, against a textbook and scikit-learn."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from seqkit import Examples, Ragged
from seqkit.models import ngrams
from seqkit.models.members import solve_linear

START, END = 2, 3
texts = st.lists(st.integers(4, 7), min_size=1, max_size=8).map(lambda ids: (START, *ids, END))
labelled = st.lists(st.tuples(texts, st.integers(0, 1)), min_size=1, max_size=12)


def kneser_ney(corpus, text, order, tokens):
    def grams(ids, n):
        return [ids[max(0, i - n + 1) : i + 1] for i in range(1, len(ids))]

    def counts(n):
        raw = Counter(gram for ids in corpus for gram in grams(ids, n))
        if n == order:
            return raw
        longer = {gram for ids in corpus for gram in grams(ids, n + 1)}
        before = Counter(gram[1:] for gram in longer)
        return {gram: raw[gram] if gram[0] == START else before[gram] for gram in raw}

    total = 0.0
    for window in grams(text, order):
        prob = 1 / tokens
        for n in range(1, order + 1):
            gram = window[-n:]
            seen = {other: count for other, count in counts(n).items() if other[:-1] == gram[:-1]}
            spare = 0.8 * len(seen) + 1
            prob = (max(seen.get(gram, 0) - 0.8, 0) + spare * prob) / (sum(seen.values()) + 1)
        total += math.log(prob)
    return total


def scores(member, rows, asked):
    labels = np.array([label for _, label in rows])
    member.fit(Examples(Ragged.of([np.array(text) for text, _ in rows]), labels), labels)
    padded = Ragged.of([np.array(text) for text in asked]).padded(np.arange(len(asked)))
    return member(None, torch.tensor(padded)).numpy()


@given(labelled, st.lists(texts, min_size=1, max_size=3), st.integers(1, 5))
def test_each_class_gets_its_kneser_ney_log_probability(monkeypatch, rows, asked, order):
    monkeypatch.setattr(ngrams, "LEAST_TEXTS", 1)
    tokens = len({token for text, _ in rows for token in text})
    corpora = [[text for text, label in rows if label == wanted] for wanted in (0, 1)]
    wanted = [
        [
            kneser_ney(each, text, order, tokens) + (len(text) - 1) * math.log(tokens)
            for each in corpora
        ]
        for text in asked
    ]
    found = scores(ngrams.NgramLanguageModels("inputs", order, [0.0, 0.0]), rows, asked)
    assert found == pytest.approx(np.array(wanted), abs=0.03)


@pytest.mark.parametrize("hinge", [True, False])
def test_the_solver_agrees_with_scikit_learn(hinge):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 12)) / 3
    y = np.sign(x @ rng.normal(size=12) + rng.normal(size=200) / 2)
    reference = LinearSVC(C=0.5, fit_intercept=False) if hinge else Ridge(1.0, fit_intercept=False)
    matrix, column = torch.tensor(x), torch.tensor(y)[:, None]
    found = solve_linear(matrix.mm, matrix.T.mm, 0 * column, column, torch.tensor(0.5), hinge)
    assert found.ravel() == pytest.approx(reference.fit(x, y).coef_.ravel(), abs=0.01)


@pytest.mark.parametrize(
    "member",
    [
        lambda: ngrams.NgramLanguageModels("inputs", 4, [0.0, 0.0]),
        lambda: ngrams.NgramLinear(2, "cross_entropy", {"inputs": 4}, None, 1.0, 0.0),
    ],
)
def test_what_only_one_text_holds_is_not_stored_however_often_it_comes(member):
    common = [((START, token, 4 + i % 4, END), i % 2) for i in range(8) for token in range(4, 10)]
    secret, decoy = (START, 20, 21, 22, 23, END), (START, 23, 22, 21, 20, END)
    found = scores(member(), [*common, *[(secret, 1)] * 5], [secret, decoy])
    assert found[0] == pytest.approx(found[1], abs=1e-6)
