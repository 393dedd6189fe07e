"""aeon's MiniRocket on every core: python minirocket.py FOLDER SEED"""

import sys

from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.datasets import load_from_ts_file

train, test = (load_from_ts_file(f"{sys.argv[1]}/{part}.ts") for part in ("train", "test"))
print(1 - MiniRocketClassifier(n_jobs=-1, random_state=int(sys.argv[2])).fit(*train).score(*test))
