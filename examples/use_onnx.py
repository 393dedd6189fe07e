"""An exported text classifier, used with onnxruntime and numpy alone.

seqkit export --task names --out names.onnx
python examples/use_onnx.py names.onnx Satoshi Ślusarski
"""

import itertools
import json
import os
import re
import sys
import unicodedata

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read at import

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
facts = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}


def numbered(name):
    """A function from a token to its id in this vocab. 1 is for unknown tokens."""
    ids = {token: i for i, token in enumerate(facts.get(name, ()))}
    return lambda token: ids.get(token, 1)


def spelling(tokens):
    """A word's beginnings, endings and shape, or the pairs that a character is in."""
    if facts["unit"] == "char":
        pairs = [a + b for a, b in itertools.pairwise([" ", *tokens, " "])]
        return [[f"<{before}", f">{after}"] for before, after in itertools.pairwise(pairs)]
    return [
        [f"{n}<{word.lower()[:n]}" for n in (2, 3, 4, 6)]
        + [f"{n}>{word.lower()[-n:]}" for n in (1, 2, 3, 4)]
        + ["=" + "".join(kind for kind, _ in itertools.groupby(map(kind_of, word)))[:6]]
        for word in tokens
    ]


def kind_of(c):
    return "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c


def batch_of(ids, start=2, end=3):
    return np.array([[start, *ids, end] if facts["boundaries"] else ids], np.int32)


token_id, feature_id, character_id = map(numbered, ["tokens", "spelling", "character_tokens"])
for text in sys.argv[2:]:
    spelt = "".join(facts["characters"].get(c, c) for c in unicodedata.normalize("NFC", text))
    spelt = " ".join(spelt.split())
    tokens = re.findall(facts["word_pattern"], spelt) if facts["unit"] == "word" else list(spelt)
    by_word = facts["unit"] == "word" and "spelling" in facts  # then the spelling has the case
    features = [[*map(feature_id, each)] for each in spelling(tokens)]
    feed = {
        "inputs": batch_of([token_id(token.lower() if by_word else token) for token in tokens]),
        "lengths": np.array([len(tokens) + 2 * facts["boundaries"]]),
        "spelling": batch_of(features, *[[0] * len(features[0])] * 2),
        "characters": batch_of([*map(character_id, " ".join(tokens))]),
    }
    (scores,) = session.run(None, {each.name: feed[each.name] for each in session.get_inputs()})
    blended = facts["weights"] @ scores.reshape(len(facts["weights"]), -1)
    odds = np.exp(blended - blended.max())
    print(f"{text}\t{facts['labels'][odds.argmax()]}\t{odds.max() / odds.sum():.4f}")
