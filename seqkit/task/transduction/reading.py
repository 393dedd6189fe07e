"""A table of sources and their targets."""

from seqkit.config import DataConfig
from seqkit.data.files import Source
from seqkit.data.labelled import Labelled, as_table, labelled_rows
from seqkit.errors import SeqkitError

_SOURCE_NAMES = ("source", "src", "input", "text", "word", "spelling", "graphemes", "lemma", "raw")
_TARGET_NAMES = ("target", "tgt", "output", "label", "phones", "phonemes", "pronunciation", "ipa")


def read_sources_and_targets(source: Source, options: DataConfig) -> Labelled:
    """Of two columns, the first is the source, unless their names or the settings say otherwise."""
    from seqkit.data.tables.table import open_table

    expected = (*options.text_columns, options.label, *_SOURCE_NAMES, *_TARGET_NAMES)
    table = open_table(as_table(source), options, expected, "labels")
    text = [table.column(name, "data.text") for name in options.text_columns]
    label = (
        table.column(options.label, "data.label") if options.label else table.find(_TARGET_NAMES)
    )
    if not text and (named := table.find(_SOURCE_NAMES)) not in (None, label):
        text = [named or 0]
    rest = [i for i in range(len(table.names)) if table.values(i) and i != label and i not in text]
    if len(rest) == (not text) + (label is None):
        text = text or [rest.pop(0)]
        label = rest[0] if label is None else label
    if not text or label is None:
        raise SeqkitError(
            f"{table.source}: cannot tell the source column from the target. "
            "Set data.text and data.label to their names or numbers"
        )
    return labelled_rows(table, text, label, options)
