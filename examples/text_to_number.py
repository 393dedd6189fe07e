"""A new kind of task from an encoder and a target: a number for each text.

seqkit --plugin examples/text_to_number.py init amount --data prices.csv
"""

import seqkit


@seqkit.register_task("amount")
class Amount(seqkit.Task):
    """A text to a number, with an interval."""

    config: seqkit.TextConfig

    def read(self, source):
        return seqkit.read_labelled(source, self.config.data)

    def encoder(self):
        return seqkit.TextEncoder(self.config)

    def targets(self):
        return {"amount": seqkit.NumberTarget(self.config)}
