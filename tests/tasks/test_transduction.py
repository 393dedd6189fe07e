import pytest
from support import spellings, train

from seqkit.task.transduction.scoring import edit_distance, error_rates


@pytest.fixture(scope="module")
def speller(shelf):
    settings = {"model.hidden": 32, "model.dropout": 0.1}
    return train("transduce", spellings(400), settings, out=shelf / "speller", epochs=12, lr=0.02)


def test_error_rates_by_hand():
    assert edit_distance("kitten", "sitting") == 3
    found = error_rates(["cat", "dg"], [["cut", "cat"], ["dog", "hound"]])
    assert found == {"word_error_rate": 1 / 2, "symbol_error_rate": 1 / 6}


def test_the_trained_network_spells_new_words_and_keeps_the_spacing(speller):
    assert speller.evaluate(spellings(100, seed=1))["word_error_rate"] < 0.1
    assert speller.predict(["Cechaba"])[0]["output"] == "S E K A B A"


def test_the_best_outputs_differ_and_their_probabilities_fall(speller):
    (result,) = speller.predict(["cecba"], top=5)
    chances = [each["probability"] for each in result["top"]]
    assert len({each["output"] for each in result["top"]}) == 5
    assert chances == sorted(chances, reverse=True)
    assert sum(chances) <= 1


def test_any_of_a_sources_targets_is_right(speller):
    metrics = speller.evaluate([("abba", "X Y Z"), ("abba", "A B B A"), ("baba", "X Y Z")])
    assert (metrics["word_error_rate"], metrics["examples"]) == (0.5, 2)


def test_decoding_ends_even_untrained_and_unusable_inputs_keep_their_place():
    untrained = train("transduce", spellings(40), lr=1e-9, epochs=1)
    long, *unusable = untrained.predict(["ab" * 50, "", "☃", "a" * 501])
    assert len(long["output"].split()) < 220
    assert [result["output"] for result in unusable] == [None] * 3
