import pytest
from support import JOINT, train, trip_intents, trips, write_conll, write_table

import seqkit
from seqkit import SeqkitError
from seqkit.workflows.prepare import prepare

DATA = {"intent": trip_intents(200), "slots": trips(300)}


def test_one_trained_backbone_answers_for_both_tasks():
    model = train(JOINT, DATA, epochs=15)
    assert model.metrics["test"]["intent"]["members"]["recurrent"]["accuracy"] > 0.9
    assert model.metrics["test"]["slots"]["f1"] > 0.9
    (result,) = model.predict(["sail to cape town from oslo"], top=1)
    assert (result["intent"]["label"], len(result["intent"]["top"])) == ("sail", 1)
    assert [(x["text"], x["label"]) for x in result["slots"]["spans"]] == [
        ("cape town", "TO"),
        ("oslo", "FROM"),
    ]
    assert set(model.network().heads) == {"intent", "slots"}


def test_a_folder_of_files_becomes_a_recipe_that_passes_the_check():
    write_table("both/intent.tsv", DATA["intent"], "\t")
    write_conll("both/slots.conll", DATA["slots"])
    recipe = seqkit.init("joint", "both")
    assert seqkit.check(recipe)["slots, scheme"] == "BIO"
    seqkit.check_task(recipe, {"train.threads": 1})


def test_a_text_that_one_task_is_tested_on_is_not_learnt_by_the_other():
    parts = prepare(seqkit.load_config(JOINT), {"train": DATA}).parts
    learnt, tested = (
        {text for data in parts[name].by_task.values() for text in data.inputs}
        for name in ("train", "test")
    )
    assert tested
    assert not learnt & tested


def test_a_mix_that_cannot_share_a_backbone_is_refused_with_the_reason():
    mix = {"task": "joint", "tasks": JOINT["tasks"] | {"slots": {"task": "lm"}}}
    with pytest.raises(SeqkitError, match=r"tasks\.slots: a lm model cannot share a backbone"):
        train(mix, DATA)
