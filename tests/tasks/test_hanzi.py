import pytest
from hypothesis import given
from hypothesis import strategies as st
from pypinyin import Style, pinyin


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("nihao", "你好"),
        ("Nǐ hǎo", "你好"),
        ("wo3ai4zhong1guo2", "我爱中国"),
        ("woaizhongg", "我爱中国"),
        ("wo zai xi'an", "我在西安"),
        ("tashilvsede", "他是绿色的"),
        ("nihao, GPT 2027!", "你好, GPT 2027!"),
    ],
)
def test_pinyin_as_people_type_it(input_method, typed, wanted):
    assert input_method.predict([typed])[0]["output"] == wanted


def test_both_ways_to_cut_xian_are_offered(input_method):
    assert {"先", "西安"} <= {each["output"] for each in input_method.predict(["xian"])[0]["top"]}


def test_the_trained_network_alone_tells_homophones_apart(input_method):
    metrics = input_method.metrics
    assert metrics["test"]["members"]["recurrent"]["character_error_rate"] < 0.01
    assert metrics["baselines"]["commonest character"]["character_error_rate"] > 0.03


@given(
    st.lists(
        st.sampled_from(["shi", "hao", "lv", "ma", "zhu", "xing", "de"]), min_size=1, max_size=5
    )
)
def test_every_character_offered_can_be_read_that_way(input_method, syllables):
    for each in input_method.predict([" ".join(syllables)], top=10)[0]["top"]:
        for character, syllable in zip(each["output"], syllables, strict=True):
            assert syllable in pinyin(character, Style.NORMAL, heteronym=True)[0]


@given(st.text(max_size=20))
def test_any_text_gets_an_answer_or_a_reason(input_method, text):
    (result,) = input_method.predict([text])
    assert bool(result["output"]) == bool(text.strip()) == ("error" not in result)
