"""An installable plugin with its own target, head, setting and metric: ordinal regression."""

import numpy as np
from pydantic import Field

import seqkit


class StarsData(seqkit.TextData):
    most_stars: int = Field(5, ge=2)


class StarsConfig(seqkit.TextConfig):
    data: StarsData = Field(default_factory=StarsData)


class StarsTarget(seqkit.Target):
    """Score k answers the question whether a review has more than k stars."""

    loss, ranked_by = "binary", ("mae", "min")

    def __init__(self, config):
        self.steps = np.arange(1, config.data.most_stars)

    @property
    def size(self):
        return len(self.steps)

    def fit(self, train):
        if unknown := set(train.labels) - {str(stars) for stars in range(1, self.size + 2)}:
            raise seqkit.SeqkitError(f"{min(unknown)!r} is no number of stars; see data.most_stars")

    def encode(self, data):
        return (np.array(data.labels, int)[:, None] > self.steps).astype(np.float32)

    def head(self, steps):
        return seqkit.Part("seqkit_stars.head:OrdinalHead", thresholds=self.size)

    def results(self, outputs):
        stars = 1 + (self.ensemble.blend(outputs.scores) > 0).sum(axis=1)
        return [{"stars": None if i in outputs.problems else n} for i, n in enumerate(stars)]

    def metrics(self, outputs, data):
        found = np.array([result["stars"] or 0 for result in self.results(outputs)])
        errors = np.abs(found - np.array(data.labels, int))
        return {"mae": errors.mean(), "within_one": (errors <= 1).mean()}

    def state(self):
        return {}

    def restore(self, state):
        pass


class Stars(seqkit.Task):
    """A review to its number of stars."""

    config: StarsConfig

    def read(self, source):
        return seqkit.read_labelled(source, self.config.data)

    def defaults(self, train):
        defaults = super().defaults(train)
        defaults["model"]["ngrams"] = 0  # the network alone, with no ensemble to weigh
        return defaults

    def encoder(self):
        return seqkit.TextEncoder(self.config)

    def targets(self):
        return {"stars": StarsTarget(self.config)}
