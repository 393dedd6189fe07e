"""Sequences of vectors to labels: sensor windows, speech frames, images row by row."""

import seqkit


@seqkit.register_task("vectors")
class Vectors(seqkit.VectorTask):
    """Sequences of vectors to labels: sensor windows, speech frames, images row by row."""
