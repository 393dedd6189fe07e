"""The next character or word of any text."""

import seqkit


@seqkit.register_task("lm")
class LanguageModel(seqkit.LanguageModelTask):
    """The next character or word of any text."""
