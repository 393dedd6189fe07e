"""Any short text to a label."""

import seqkit


@seqkit.register_task("classify")
class Classify(seqkit.ClassificationTask):
    """Any short text to a label."""
