import hashlib
import itertools
import math
import os
import random
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pypinyin.contrib.tone_convert import to_tone
from support import LABELLED, POEM, ROOT, train, write

import seqkit
from seqkit import SeqkitError
from seqkit.data.cache import content_digest
from seqkit.data.files import read_text
from seqkit.data.streams import Stream
from seqkit.plugins.pinyin.spelling import respell
from seqkit.plugins.pinyin.syllables import INTERJECTIONS, SYLLABLES
from seqkit.task.language import corpus
from seqkit.task.language.modules import KneserNey


def logprob(model, prefix, text):
    before, whole = model.score([prefix, prefix + text])
    return whole["logprob"] - before["logprob"]


def test_it_learns_and_its_loss_is_the_mean_of_its_scores(language_model):
    text = "\n".join(POEM[:20])
    (scored,) = language_model.score(text, per_token=True)
    assert scored["tokens"] == len(text) == len(scored["per_token"])
    assert sum(token["logprob"] for token in scored["per_token"]) == pytest.approx(
        scored["logprob"]
    )
    metrics = language_model.evaluate([text])
    assert metrics["loss"] == pytest.approx(-scored["logprob"] / len(text), abs=1e-5)
    assert metrics["perplexity"] == pytest.approx(math.exp(metrics["loss"]))
    for each in (metrics, *metrics["members"].values()):
        assert each["loss"] < language_model.metrics["baselines"]["unigram"]["loss"] / 3
    assert [*metrics["members"]] == ["recurrent", "ngram_lm"]


def kneser_ney_trigrams(ids, tokens):
    """The textbook's interpolated model, in which an n-gram that came once keeps no share."""
    padded = [0, *ids]
    trigrams = Counter(zip(padded, padded[1:], padded[2:], strict=False))
    bigrams, continued = Counter(itertools.pairwise(ids)), Counter(key[1:] for key in trigrams)
    probs = np.bincount([key[1] for key in bigrams], minlength=tokens) + 0.5

    def given(context):
        found = probs / probs.sum()
        for key, counts, seen in (context[1:], continued, bigrams), (context, trigrams, trigrams):
            after, came = (
                np.array([each[*key, i] for i in range(tokens)]) for each in (counts, seen)
            )
            shares = (after - 0.8) * (came > 1) / max(1, after.sum())
            found = shares + (1 - shares.sum()) * found
        return found

    return given


@given(st.lists(st.integers(2, 6), min_size=2, max_size=200))
def test_the_ngram_model_is_kneser_neys(ids):
    member, reference = KneserNey(7, 3), kneser_ney_trigrams(ids, 7)
    member.learn(Stream(np.array(ids)), "output")
    contexts = [*itertools.product(range(2, 7), repeat=2)]
    found = member(None, torch.tensor([[0, *each] for each in contexts])).exp()[:, 0]
    np.testing.assert_allclose(found, [*map(reference, contexts)], rtol=0.02, atol=1e-3)


def test_the_ngram_model_knows_rare_words_that_a_small_network_misses():
    words = [text for text, _ in LABELLED]
    text = random.Random(0).choices(words, k=3000)
    alone, blended = (train("lm", text, {"model.markov": order}).metrics for order in (0, 8))
    assert "members" not in alone["test"]
    assert blended["test"]["loss"] < 0.6 * alone["test"]["loss"]


def test_the_ngram_model_can_stand_alone():
    model = train("lm", POEM, {"model.recurrent": False})
    assert model.generate("the cat", 11)[0]["text"] == "the cat sat on the"
    with pytest.raises(SeqkitError, match=r"without model\.markov"):
        train("lm", POEM, {"model.recurrent": False, "model.markov": 0})


def test_scores_are_the_same_alone_and_in_a_batch(language_model):
    texts = ["the", "", "the dog sat " * 30, "☃"]
    together = [result["logprob"] for result in language_model.score(texts)]
    assert together == pytest.approx(
        [language_model.score(t)[0]["logprob"] for t in texts], abs=1e-3
    )
    assert language_model.score("t☃")[0]["unknown"] == ["☃"]


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 2.0, "samples": 3}, {"top_p": 0.9}, {"beams": 4, "samples": 2}]
)
def test_each_method_gives_k_tokens_and_their_true_log_probability(language_model, options):
    results = language_model.generate("the ", 9, **options)
    assert len(results) == options.get("samples", 1)
    for result in results:
        assert (len(result["continuation"]), result["text"]) == (9, "the " + result["continuation"])
        assert result["logprob"] == pytest.approx(
            logprob(language_model, "the ", result["continuation"]), abs=1e-4
        )


def test_every_way_to_be_greedy_agrees(language_model):
    ways = [{}, {"temperature": 0}, {"top_k": 1}, {"top_p": 1e-9}, {"temperature": 1e-9}]
    assert len({language_model.generate("the d", 20, **way)[0]["text"] for way in ways}) == 1


def test_wide_beams_find_what_trying_everything_finds(language_model):
    letters = language_model.task.vocab.tokens[2:]
    scored = language_model.score(
        ["the " + "".join(each) for each in itertools.product(letters, repeat=3)]
    )
    best = [each["input"] for each in sorted(scored, key=lambda each: -each["logprob"])[:3]]
    assert [
        each["text"] for each in language_model.generate("the ", 3, beams=500, samples=3)
    ] == best


def test_samples_follow_the_next_token_probabilities_and_the_seed(language_model):
    samples = language_model.generate("the ", 1, samples=1000, seed=1, top=3)
    counts = Counter(sample["continuation"] for sample in samples)
    for entry in samples[0]["next"]:
        assert entry["probability"] == pytest.approx(
            math.exp(logprob(language_model, "the ", entry["token"])), abs=1e-4
        )
        assert counts[entry["token"]] / 1000 == pytest.approx(entry["probability"], abs=0.05)
    assert samples == language_model.generate("the ", 1, samples=1000, seed=1, top=3)
    narrowed = language_model.generate("the ", 1, samples=200, top_k=2, temperature=5.0, seed=0)
    assert {each["continuation"] for each in narrowed} == {
        e["token"] for e in samples[0]["next"][:2]
    }


@pytest.mark.parametrize(
    "options", [{"k": 10**9}, {"beams": 10**6}, {"temperature": -1}, {"beams": 2, "top_k": 3}]
)
def test_impossible_options_are_refused(language_model, options):
    with pytest.raises(SeqkitError, match="|".join(options)):
        language_model.generate("the", **options)


def test_an_empty_prefix_works_and_an_unknown_one_is_named():
    model = train("lm", ["ab" * 200])
    assert set(model.generate("", 6)[0]["text"]) == {"a", "b"}
    assert model.generate("abz", 1)[0]["unknown"] == ["z"]
    with pytest.raises(SeqkitError, match="'z'"):
        model.generate("z", 1)


def test_too_little_text_is_refused_with_the_least_size():
    with pytest.raises(SeqkitError, match="needs at least 165"):
        train("lm", ["ni hao"], batch_size=32, bptt=5)


def test_fine_tuning_reuses_the_token_ids():
    first = train("lm", ["aab" * 100])
    assert (
        train("lm", ["bba" * 100], init_from=first.folder).task.vocab.tokens
        == first.task.vocab.tokens
    )


def test_a_word_model_counts_words():
    model = train("lm", POEM, {"data.unit": "word", "model.markov": 0}, epochs=6)
    assert model.generate("the cat", 3)[0]["text"] == "the cat sat on the"
    assert model.score("the cat, sat")[0]["tokens"] == 4


def test_a_cached_corpus_equals_one_in_memory_and_is_encoded_once(monkeypatch):
    text = "ab\n" * 50 + "".join(map(chr, range(0x4E00, 0x4F40))) + "\nend"
    path, calls = write("big.txt", text), []
    monkeypatch.setattr("seqkit.data.files._BLOCK_BYTES", 64)
    monkeypatch.setattr(corpus, "CACHE_FROM_BYTES", 10)

    def read(settings="same"):
        calls.clear()
        return corpus.read_corpus(path, "utf-8", lambda each: calls.append(each) or each, settings)

    for encodes in (True, False):
        found = read()
        assert bool(calls) == encodes
        assert "".join(found.tokens[i] for i in found.with_context) == "\n" + text
        assert found[5:-9].counts() == Counter(text[5:-9])
    assert read("other")
    assert calls
    write(path, text + "!")
    assert len(read()) == len(text) + 1


def test_a_remembered_checksum_notices_an_edit_that_keeps_size_and_date(monkeypatch):
    content = b"a" * 2**22
    path = write("big.txt", content)
    assert content_digest(path) == hashlib.sha256(content).digest()
    with monkeypatch.context() as patch:
        patch.delattr(hashlib, "file_digest")
        assert content_digest(path) == hashlib.sha256(content).digest()
    before, edited = path.stat(), content[:-1] + b"b"
    os.utime(write(path, edited), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert content_digest(path) == hashlib.sha256(edited).digest()


@pytest.mark.parametrize(
    ("spellings", "wanted"),
    [
        (["lǜ", unicodedata.normalize("NFD", "lǜ"), "lü4", "lv4", "lu:4", "LV4"], "lv4"),
        (["lù", "lu4"], "lu4"),
        (["lüè", "lue4", "lve4"], "lve4"),
        (["jü", "jv", "ju"], "ju"),
        (["xi'an", "Xi’an", "xi an"], "xi an"),
        (["xian"], "xian"),
        (["xīān", "xi1an1", "西安"], "xi1 an1"),
        (["ma5", "ma0", "ma", "吗"], "ma"),
        (["wanr2", "wánr", "wan2r"], "wan2 er"),
        (["Nǐhǎo!", "ni3hao3", "你好。", "ｎｉ３ ｈａｏ３"], "ni3 hao3"),
        (["fangan"], "fan gan"),
        (["zhongguoren"], "zhong guo ren"),
        (["nǚ'ér", "女儿"], "nv3 er2"),
        (["Tom, 2024"], "tom 2024"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_pinyin_has_one_spelling(spellings, wanted):
    assert {respell(text) for text in spellings} == {wanted}


@given(st.lists(st.tuples(st.sampled_from(sorted(SYLLABLES)), st.sampled_from("1234")), min_size=1))
def test_pypinyins_tone_marks_are_read_back(syllables):
    digits = [base + tone for base, tone in syllables]
    assert respell("'".join(map(to_tone, digits))) == respell("".join(digits)) == " ".join(digits)


@pytest.fixture(scope="module")
def sentences():
    return read_text(ROOT / "data/pinyin.txt.gz").splitlines()


def test_the_bundled_pinyin_is_all_real(sentences):
    assert {word for line in sentences for word in line.split()} <= SYLLABLES | INTERJECTIONS


def test_decoding_can_be_held_to_real_syllables(sentences):
    model = train("pinyin", sentences[:300], epochs=1)

    def real_share(**options):
        samples = model.generate("nǐ", 60, samples=20, seed=0, **options)
        return np.mean(
            [w in SYLLABLES | INTERJECTIONS for s in samples for w in s["text"].split()[:-1]]
        )

    assert real_share(constrain=True) == 1 > real_share()
    assert model.metrics["test"]["real_syllables"] == pytest.approx(real_share(), abs=0.15)


@pytest.mark.parametrize(("tones", "wanted"), [(True, "ni3 hao3 ma"), (False, "ni hao ma")])
def test_tones_stay_unless_told_otherwise(tones, wanted):
    path = write("hanzi.txt", "你好吗？\n我很好。\n" * 100)
    model = train("pinyin", Path(path), {"data.tones": tones, "data.unit": "syllable"}, epochs=8)
    assert seqkit.load(model.folder).generate("你", 2)[0]["text"] == wanted


@pytest.fixture(scope="module")
def list_model(shelf):
    names = [text for text, _ in LABELLED if text.endswith("ov")] * 3
    return train(
        "lm", names, {"model.hidden": 32, "model.markov": 0}, out=shelf / "list", epochs=30
    ), names


def test_lines_end_by_themselves_and_can_be_kept_new(list_model):
    model, names = list_model
    results = model.generate("", 30, line=True, samples=50, unique=True, exclude=names, seed=0)
    texts = {result["text"] for result in results}
    assert len(texts - set(names)) == 50
    assert sum(text.endswith("ov") for text in texts) > 40


def test_beams_give_distinct_lines_with_the_scores_of_whole_lines(list_model):
    results = list_model[0].generate("a", 30, line=True, beams=6, samples=4)
    texts = [result["text"] for result in results]
    assert len(set(texts)) == 4
    start = list_model[0].score("a")[0]["logprob"]
    scores = [each["logprob"] - start for each in list_model[0].score(texts, line=True)]
    assert [result["logprob"] for result in results] == pytest.approx(scores, abs=1e-3)


def test_with_its_ending_a_whole_name_beats_its_first_letter(list_model):
    model, texts = list_model[0], [min(list_model[1], key=len)[:n] for n in (1, 99)]
    plain, ended = ([x["logprob"] for x in model.score(texts, line=line)] for line in (False, True))
    assert plain[0] > plain[1]
    assert ended[0] < ended[1]


def test_unknown_words_score_below_a_real_sentence():
    rare = [f"the {word} sat on the mat" for word, _ in LABELLED]
    model = train("lm", POEM + rare, {"data.unit": "word"}, epochs=4)
    real, unknown = model.score(["the cat sat on the log", "qq ww xx yy zz vv"])
    assert unknown["logprob"] < real["logprob"]


def test_refitting_does_not_cost_the_loss_on_new_text(sentences):
    losses = [
        train(
            "lm",
            sentences[:6000],
            {"model.hidden": 64, "data.split": [0.8, 0.05, 0.15]},
            refit=refit,
            epochs=4,
        )
        for refit in (False, True)
    ]
    before, after = (model.metrics["test"]["loss"] for model in losses)
    assert after < before + 0.005
