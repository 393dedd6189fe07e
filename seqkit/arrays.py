"""The array type that the numpy side of seqkit passes around, and the maths it shares."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def log_softmax(scores: Array) -> Array:
    """Log-probabilities over the last axis, in float64."""
    shifted: Array = scores.astype(np.float64) - scores.max(axis=-1, keepdims=True)
    shifted -= np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return shifted
