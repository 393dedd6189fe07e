"""CRFsuite on words, pairs, affixes and shapes: python crfsuite.py FOLDER

It prints its error on the test file: 1 less seqeval's span F1, or else the share of wrong tags.
"""

import re
import sys
from pathlib import Path

from seqeval.metrics import accuracy_score, f1_score
from sklearn_crfsuite import CRF


def read(path):
    blocks = path.read_text("utf-8").strip().split("\n\n")
    return [
        [*zip(*(line.split("\t") for line in block.splitlines()), strict=True)] for block in blocks
    ]


def features(words):
    lower = ["", "", *(word.lower() for word in words), "", ""]
    shapes = [
        "",
        *(
            re.sub(r"\d+", "d", re.sub("[A-Z]+", "X", re.sub("[a-z]+", "x", word)))
            for word in words
        ),
        "",
    ]
    return [
        [
            "bias",
            *(f"w{k}={lower[i + 2 + k]}" for k in range(-2, 3)),
            *(f"p{k}={lower[i + 2 + k]}|{lower[i + 3 + k]}" for k in (-1, 0)),
            *(f"s{k}={shapes[i + 1 + k]}" for k in (-1, 0, 1)),
            *(f"<{lower[i + 2][:n]}" for n in (1, 2, 3)),
            *(f">{lower[i + 2][-n:]}" for n in (1, 2, 3, 4)),
        ]
        for i in range(len(words))
    ]


train, test = (read(Path(sys.argv[1], f"{part}.conll")) for part in ("train", "test"))
model = CRF("lbfgs", c1=0.05, c2=0.05, max_iterations=100, all_possible_transitions=True)
model.fit([features(words) for words, _ in train], [tags for _, tags in train])
found = [model.predict_single(features(words)) for words, _ in test]
truth, found = (
    [[re.sub("^M-", "I-", tag) for tag in tags] for tags in each]
    for each in ([tags for _, tags in test], found)
)
has_spans = any(tag.startswith("B-") for tags in truth for tag in tags)
print(1 - (f1_score if has_spans else accuracy_score)(truth, found))
