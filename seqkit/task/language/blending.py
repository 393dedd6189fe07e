"""The weights with which a language model adds up its network's and its n-gram model's scores."""

import numpy as np

from seqkit.contract.engine import UNBLENDED, Engine
from seqkit.contract.ensemble import RECURRENT, Ensemble
from seqkit.data.batch import IGNORE
from seqkit.data.streams import Stream
from seqkit.errors import SeqkitError
from seqkit.task.language.logprobs import picked, scores_for
from seqkit.task.language.settings import LanguageModel

NGRAMS = "ngram_lm"

_MOST_TOKENS = 32_000  # to score
_MOST_SCORES = 600_000  # of those, to fit to


def usual_ensemble(model: LanguageModel) -> Ensemble:
    if not (model.recurrent or model.markov):
        raise SeqkitError("model.recurrent: it cannot be false without model.markov")
    if not model.markov:
        return Ensemble({RECURRENT: 1.0})
    return Ensemble(
        {RECURRENT: 0.64, NGRAMS: 0.32} if model.recurrent else {RECURRENT: 0, NGRAMS: 1}
    )


def fitted(usual: Ensemble, engine: Engine, valid: Stream, vocab: int) -> Ensemble:
    sample = Stream(valid.last(min(_MOST_TOKENS, 30 * _MOST_SCORES // vocab)))
    stride, found = len(sample.ids) * vocab // _MOST_SCORES + 1, []
    for targets, (scores,) in scores_for(engine, sample.evaluation(), [UNBLENDED]):
        rows, steps = (each[::stride] for each in np.nonzero(targets != IGNORE))
        found.append((targets[rows, steps], scores[rows, :, steps]))
    wanted, scores = map(np.concatenate, zip(*found, strict=True))
    return usual.fit(scores, lambda blended: -picked(blended, wanted).sum(), stiffness=4)
