import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as reference
from support import train, trips, write, write_conll, write_table

import seqkit
from seqkit import SeqkitError
from seqkit.task.tagging import spans

TOKENS, TAGS = ["Ann", "flew", "to", "New", "York"], ["B-PER", "O", "O", "B-LOC", "I-LOC"]
TEXT = " ".join(TOKENS)


def read(source):
    data = seqkit.TaggingTask(seqkit.load_config({"task": "tag"})).read(source)
    return [(text.tokens, tags) for text, tags in zip(data.inputs, data.labels, strict=True)]


def test_every_format_reads_the_same():
    numbered = list(enumerate(zip(TOKENS, TAGS, strict=True), 1))
    conllu = ["# text = " + TEXT, "1-2" + "\t_" * 9]
    conllu += [f"{i}\t{word}\t_\t{tag}" + "\t_" * 6 for i, (word, tag) in numbered]
    columns = ["-DOCSTART- -X- O", "", *(f"{word} NN {tag}" for _, (word, tag) in numbered)]
    by_offsets = {"text": TEXT, "spans": [{"start": 0, "end": 3, "label": "PER"}, [12, 20, "LOC"]]}
    sources = [
        write_conll("tabs.conll", [(TOKENS, TAGS)]),
        write("windows.txt", "\r\n".join(columns), "utf-8-sig"),
        write("tree.conllu", "\n".join(conllu)),
        write("tokens.jsonl", json.dumps({"tokens": TOKENS, "tags": TAGS})),
        write("spans.jsonl", json.dumps(by_offsets)),
        write_table("long.csv", {"sentence_id": [1] * 5, "word": TOKENS, "tag": TAGS}),
        [(TOKENS, TAGS)],
        ([TOKENS], [TAGS]),
    ]
    assert [*map(read, sources)] == [[(TOKENS, TAGS)]] * len(sources)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.conll", "a O\nb O\nc\n", "line 3"),
        ("a.jsonl", '{"tokens": ["a", "b"], "tags": ["O"]}', "2 tokens have 1 tags"),
        ("a.jsonl", '{"text": "ab c", "spans": [[0, 2, "X"], [1, 4, "Y"]]}', "overlap"),
    ],
)
def test_a_bad_line_is_named(name, content, message):
    with pytest.raises(SeqkitError, match=message):
        read(write(name, content))


@given(st.lists(st.sampled_from(["O", *map("-".join, itertools.product("BIES", "XY"))])))
def test_spans_are_those_that_seqeval_finds(tags):
    ours = [(span.label, span.start, span.end - 1) for span in spans.spans_of(tags)]
    assert ours == reference.sequence_labeling.get_entities(tags)


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_decoding_finds_the_best_of_all_possible_runs(seed, length):
    scores = np.random.default_rng(seed).normal(size=(1, 4, 9))
    names = ["O", *(f"{place}-{label}" for label in "XY" for place in "BIES")]
    scheme = {place: f"{place}-" for place in "BIES"}

    def is_possible(path):
        tags = [names[i] for i in path]
        return spans.tags_for(spans.spans_of(tags), length, scheme) == tags

    paths = itertools.product(range(9), repeat=length)
    ranked = sorted(paths, key=lambda path: -sum(scores[0, i, tag] for i, tag in enumerate(path)))
    found = spans.best_paths(scores, np.array([length]))[0, :length]
    assert tuple(found) == next(filter(is_possible, ranked))


def test_the_trained_network_tags_by_context_even_an_unseen_word(tagger):
    assert tagger.metrics["test"]["f1"] > 0.95
    (result,) = tagger.predict(["sail  to New York from\tZanzibar"])
    assert result["tags"] == ["O", "O", "B-TO", "I-TO", "O", "B-FROM"]
    assert result["spans"] == [
        {"text": "New York", "label": "TO", "start": 9, "end": 17},
        {"text": "Zanzibar", "label": "FROM", "start": 23, "end": 31},
    ]


def test_metrics_agree_with_seqeval(tagger):
    rng, data = np.random.default_rng(0), trips(60, seed=5)
    truth = [[x if rng.random() < 0.8 else "B-TO" for x in tags] for _, tags in data]
    path = write_conll("noisy.conll", zip((tokens for tokens, _ in data), truth, strict=True))
    found, guesses = tagger.evaluate(path), [result["tags"] for result in tagger.predict(path)]
    wanted = reference.classification_report(truth, guesses, output_dict=True)
    assert 0.3 < found["f1"] == pytest.approx(wanted["micro avg"]["f1-score"])
    for label, row in found["per_class"].items():
        assert [*row.values()] == pytest.approx([*wanted[label].values()])


def test_characters_are_segmented_in_the_scheme_that_they_came_in():
    rng, words = np.random.default_rng(0), {"我": "S", "喜欢": "BE", "图书馆": "BME", "在": "S"}
    picks = (rng.choice([*words], 4) for _ in range(200))
    data = [([*"".join(each)], [*"".join(map(words.get, each))]) for each in picks]
    (result,) = train("tag", data, epochs=6).predict(["我在图书馆"])
    assert result["tags"] == [*"SSBME"]
    assert [span["text"] for span in result["spans"]] == ["我", "在", "图书馆"]


def test_an_empty_line_keeps_its_place_in_a_file(tagger):
    seqkit.predict_file(tagger, write("in.txt", "go to oslo\n\ngo from lima\n"), "out.jsonl")
    results = [*map(json.loads, Path("out.jsonl").read_text().splitlines())]
    assert [len(result["spans"]) for result in results] == [1, 0, 1]
