import pickle

import pytest
from helpers import DATA

import commintent_spark as ci
from commintent_spark.settings import MentionSettings
from commintent_spark.text.categories import CATEGORIES, Categories
from commintent_spark.text.terms import Tokenizer
from commintent_spark.text.topics import LearnedTopics


def mixes(topics, *texts):
    return topics.mixes(texts, [Tokenizer().terms(text) for text in texts])


def learn(texts, count):
    authors = [str(number) for number in range(len(texts))]
    return LearnedTopics.learn(authors, texts, [Tokenizer().terms(text) for text in texts], count, 0, {"ada"})


def test_planted_topics_are_found_and_listed_in_real_words():
    topics = learn(["libraries of books ada", "baking pastries"] * 5 + ["onlyonce"], 2)
    assert sorted(sorted(topic["words"]) for topic in topics.describe()) == [
        ["baking", "pastries"],
        ["books", "libraries"],
    ]
    library, bakery, unknown = mixes(topics, "a library", "I bake", "onlyonce")
    assert (sorted(library), library @ bakery, list(unknown)) == ([0, 1], 0, [0, 0])


@pytest.mark.parametrize(("texts", "count"), [([], 0), (["", "the"], 0), (["pump", "pump"], 1)])
def test_little_text_gives_fewer_topics(texts, count):
    assert mixes(learn(texts, 18), "pump").shape == (1, count)


@pytest.fixture(scope="module")
def categories():
    try:
        return Categories.load(MentionSettings().embedding_model)
    except ci.UserError as error:
        if "locate the file" not in str(error):
            raise
        pytest.skip("the embedding model cannot be downloaded")


def test_categories_follow_meaning(categories):
    texts = ("Arsenal beat Chelsea 2-0", "My laptop's compiler crashed", "Expect heavy showers tomorrow", "")
    found = mixes(pickle.loads(pickle.dumps(categories)), *texts)
    assert [list(CATEGORIES)[row.argmax()] for row in found[:3]] == ["sports", "technology", "weather"]
    assert list(found.sum(axis=1)) == pytest.approx([1, 1, 1, 0])


def test_a_categories_model_from_a_folder_needs_it_no_more(spark, categories, tmp_path):
    (tmp_path / "tokenizer.json").write_text(categories.tokenizer, encoding="utf-8")
    categories.network.tofile(tmp_path / "model.onnx")
    settings = {"mentions.topics": "categories", "mentions.embedding_model": str(tmp_path)}
    ci.train(ci.read(spark, DATA / "posts.jsonl"), "svm", settings=settings).save(tmp_path / "model")
    (tmp_path / "model.onnx").unlink()

    model = ci.Suggester.load(tmp_path / "model")
    assert [topic["name"] for topic in model.topics] == list(CATEGORIES)
    assert any(each["tutm"] > 0 for each in model.suggest({"author": "ada", "text": "football"}))
    with pytest.raises(ci.UserError, match="cannot load"):
        Categories.load(str(tmp_path))
