import pandas as pd
import pyarrow as pa
import pytest
from helpers import DATA
from hypothesis import given
from hypothesis import strategies as st

from commintent_spark.text import markup
from commintent_spark.text.concepts import ConceptTable
from commintent_spark.text.terms import Tokenizer


def test_name_similarity_equals_nltks_wordnet():
    expected = pd.read_csv(DATA / "concepts.csv")
    left, right = pa.array(expected.a.str.lower()), pa.array(expected.b.str.lower())
    table = ConceptTable.build(pa.concat_arrays([left, right]).unique())
    assert table.similarity(left, right).diagonal() == pytest.approx(expected.similarity, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("The Pumps, and pumping!", ["pump", "pump"]),
        ("see HTTPS://x.org/a#b and www.x.org @ada #oil @**Ada Byron** <@U12|ada>", ["see"]),
        ("don't you’re", []),  # noqa: RUF001
        ("write to ada@x.org", ["write", "ada", "x", "org"]),
        ("Привет, мир", ["привет", "мир"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("用spark查 https://x.org/a数据", ["用", "spark", "查", "数据"]),
        ("cafe\u0301 café", ["café", "café"]),
    ],
)
def test_terms(text, terms):
    assert Tokenizer().terms(text) == terms


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("@ada, @bo.b. (@c-d)", [["ada"], ["bo.b"], ["c-d"]]),
        ("@**Ada Byron** and <@U1>", [["Ada Byron"], ["U1"]]),
        ("@ada@x.org!", [["ada@x.org"]]),
        ("ada@x.org https://x.org/@ada `@code` ```\n@block\n```\n> @quoted", []),
        ("谢谢@李明", [["李明"]]),
    ],
)
def test_typed_names(text, names):
    assert markup.typed_names(text) == names


def test_hashtags():
    assert markup.hashtags("#Oil, #well-log (#数据) #12 &#39; x.org/#top C# `#include`") == ["Oil", "well-log", "数据"]


@given(st.text(st.sampled_from(list("ab1 @#*<>|`\n.-:/_数ก\u0301")), max_size=40))
def test_any_text_gives_whole_terms_and_typed_names(text):
    assert all(term and " " not in term for term in Tokenizer().terms(text))
    assert all(reading in text for readings in markup.typed_names(text) for reading in readings)
