"""A task with its own head, setting and metric. Each line of its data is `word/TAG word/TAG`."""

from pydantic import Field

import seqkit
from seqkit.data.files import read_lines


class TaggingModel(seqkit.ModelConfig):
    head_width: int = Field(64, ge=1)


class TaggingConfig(seqkit.Config):
    model: TaggingModel = TaggingModel()


@seqkit.register_task("tagging")
class Tagging(seqkit.Task):
    """A tag for each word of a sentence."""

    config: TaggingConfig
    ranked_by = ("whole_sentences", "max")
    words, tags = seqkit.Vocab(), seqkit.Vocab()

    def read(self, source):
        sentences = []
        for number, line in enumerate(read_lines(source, self.config.data.encoding), 1):
            pairs = [item.rsplit("/", 1) for item in line.split()]
            if any(len(pair) != 2 for pair in pairs):
                raise seqkit.SeqkitError(f"{source}, line {number}: write each word as word/TAG")
            if pairs:
                sentences.append((tuple(w.lower() for w, _ in pairs), [tag for _, tag in pairs]))
        return sentences

    def split(self, data, split):
        parts = split.stratified(keys=[words for words, _ in data], labels=[0] * len(data))
        return [[data[i] for i in rows] for rows in parts]

    def fit(self, train, valid):
        self.words = self.words.extended(seqkit.count_tokens(words for words, _ in train))
        self.tags = self.tags.extended(seqkit.count_tokens(tags for _, tags in train))

    def defaults(self, train):
        return {"model": {"bidirectional": True}, "train": {"epochs": 20, "lr": 0.01}}

    def encode(self, data):
        words = seqkit.Ragged.of([self.words.encode(words) for words, _ in data])
        return seqkit.Examples(words, seqkit.Ragged.of([self.tags.encode(t) for _, t in data]))

    def network(self):
        tokens = {"tokens": len(self.words), "embedding": 32, "token_dropout": 0.1}
        head = {"tags": len(self.tags), "width": self.config.model.head_width}
        return seqkit.NetworkSpec(
            seqkit.Part("seqkit:TokenInput", **tokens),
            seqkit.Part("seqkit_tagging.head:TagHead", **head),
        )

    def evaluate(self, engine, data):
        found = self._tag(engine, [words for words, _ in data])
        right = sum(own == tags for own, (_, tags) in zip(found, data, strict=True))
        return {"whole_sentences": right / len(data)}

    def state(self):
        return {"words": self.words.to_json(), "tags": self.tags.to_json()}

    def restore(self, state):
        self.words = seqkit.Vocab.from_json(state["words"])
        self.tags = seqkit.Vocab.from_json(state["tags"])

    def predict(self, engine, inputs):
        found = self._tag(engine, [text.lower().split() for text in inputs])
        return [{"input": text, "tags": tags} for text, tags in zip(inputs, found, strict=True)]

    def sample_inputs(self, data):
        return [" ".join(words) for words, _ in data[:5]]

    def _tag(self, engine, sentences):
        ids = seqkit.Ragged.of([self.words.encode(words or [""]) for words in sentences])
        tags = [[] for _ in sentences]
        for rows in ids.batches(64):
            scores, _ = engine(ids.padded(rows), ids.lengths[rows])
            for row, best in zip(rows, scores.argmax(axis=2), strict=True):
                tags[row] = self.tags.decode(best[: len(sentences[row])])
        return tags
