"""An exported text classifier, used with onnxruntime and numpy alone.

seqkit export --task names --out names.onnx
python examples/use_onnx.py names.onnx Satoshi Ślusarski
"""

import json
import os
import sys
import unicodedata

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read at import

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
facts = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
ids = {token: i for i, token in enumerate(facts["tokens"])}

for text in sys.argv[2:]:
    spelt = "".join(facts["characters"].get(c, c) for c in unicodedata.normalize("NFC", text))
    tokens = list(" ".join(spelt.split()))
    if facts["boundaries"]:
        tokens = ["<start>", *tokens, "<end>"]
    inputs = np.array([[ids.get(token, ids["<unk>"]) for token in tokens]], np.int32)
    (scores,) = session.run(None, {"inputs": inputs, "lengths": np.array([len(tokens)])})
    mixed = facts["weights"] @ scores.reshape(len(facts["weights"]), -1)
    odds = np.exp(mixed - mixed.max())
    print(f"{text}\t{facts['labels'][odds.argmax()]}\t{odds.max() / odds.sum():.4f}")
