"""A whole plugin: DNA, read three letters at a time.

seqkit --plugin examples/dna.py init dna --data genes.tsv
"""

import seqkit


@seqkit.register_task("dna")
class Dna(seqkit.ClassificationTask):
    """DNA sequences to labels, codon by codon."""

    def tokenize(self, text: str) -> list[str]:
        return [text[i : i + 3] for i in range(0, len(text), 3)]
