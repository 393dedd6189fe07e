"""Linear text classifiers and fastText, with their settings chosen on validation data."""

import itertools
import tempfile
import unicodedata
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def plain(text):
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


def _linear(classifier, texts, labels):
    grams = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(1, 5), preprocessor=plain, sublinear_tf=True
    )
    return make_pipeline(grams, classifier).fit(texts, labels).predict


def logistic_regression(texts, labels, C):
    return _linear(LogisticRegression(C=C, solver="saga", tol=1e-3, max_iter=200), texts, labels)


def linear_svm(texts, labels, C, class_weight):
    return _linear(LinearSVC(C=C, class_weight=class_weight), texts, labels)


def fasttext(texts, labels, **settings):
    import fasttext
    from sklearn.utils import shuffle

    names = sorted(set(labels))
    lines = [f"__label__{names.index(y)} {plain(x)}\n" for x, y in zip(texts, labels, strict=True)]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "train").write_text("".join(shuffle(lines, random_state=0)), "utf-8")
        model = fasttext.train_supervised(
            f"{scratch}/train",
            minn=1,
            maxn=5,
            dim=50,
            bucket=500_000,
            thread=2,
            verbose=0,
            **settings,
        )
    return lambda texts: [
        names[int(best[0][9:])] for best in model.predict([*map(plain, texts)])[0]
    ]


GRIDS = {
    logistic_regression: {"C": [10, 30, 100]},
    linear_svm: {"C": [0.25, 0.5, 1], "class_weight": [None, "balanced"]},
    fasttext: {"epoch": [10, 25, 50], "lr": [0.2, 0.7]},
}


def best_settings(peer, train, valid):
    grid = GRIDS[peer]
    choices = [dict(zip(grid, each, strict=True)) for each in itertools.product(*grid.values())]

    def accuracy(settings):
        return accuracy_score(
            valid.labels, peer(train.inputs, train.labels, **settings)(valid.inputs)
        )

    return max(choices, key=accuracy)
