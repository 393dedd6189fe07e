"""A linear SVM on TF-IDF of word 1-2-grams and character 2-5-grams, and perhaps MiniLM's vectors.

Chinese gets character 1-3-grams, which suit it far better.

python svm.py FOLDER [MODEL_FOLDER]. C is chosen by cross-validation on the training file.
"""

import csv
import json
import sys
import time
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC


def read(path):
    with open(path, newline="", encoding="utf-8") as file:
        return [*zip(*((row["text"], row["label"]) for row in csv.DictReader(file)), strict=True)]


def embed(texts, folder):
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    session, vectors = onnxruntime.InferenceSession(folder / "onnx/model.onnx"), []
    for text in texts:
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        vectors.append(session.run(None, feed)[0][0].mean(axis=0))
    return np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)


began = time.perf_counter()
(texts, labels), (asked, truth) = (
    read(Path(sys.argv[1], f"{part}.csv")) for part in ("train", "test")
)
unspaced = sum(text.count(" ") for text in texts) < sum(map(len, texts)) / 20
features = make_union(
    TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
    TfidfVectorizer(
        analyzer="char_wb", ngram_range=(1, 3) if unspaced else (2, 5), sublinear_tf=True
    ),
)
x, new = features.fit_transform(texts), features.transform(asked)
if sys.argv[2:]:
    x, new = (
        sparse.hstack([a, embed(b, Path(sys.argv[2]))]).tocsr()
        for a, b in ((x, texts), (new, asked))
    )
untuned = 1 - LinearSVC().fit(x, labels).score(new, truth)
seconds = time.perf_counter() - began
tuned = 1 - GridSearchCV(LinearSVC(), {"C": [0.1, 0.3, 1, 3]}, cv=3, n_jobs=-1).fit(
    x, labels
).score(new, truth)
print(json.dumps({"untuned": untuned, "tuned": tuned, "seconds": seconds}))
