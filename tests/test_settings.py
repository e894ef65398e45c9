import re

import pytest
from helpers import ROOT

from commintent_spark import UserError, load_settings, recommend
from commintent_spark.cli import main
from commintent_spark.settings.overrides import parse_assignments, setting_keys
from commintent_spark.settings.relevance import check_used


def from_words(*assignments, file=None):
    return load_settings(file, parse_assignments(assignments))


def test_overrides_beat_the_file(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text("[proximity]\nweights = {text = 1}\nmax_distance = 3\n[spark]\nui.enabled = true", "utf-8-sig")
    assert load_settings(file).proximity.facet_weights.text == 1

    settings = from_words(
        "proximity.scheme=tags", "proximity.max_distance=none", "privacy.opt_out=007, Ada B", file=file
    )

    assert (settings.proximity.facet_weights.tags, settings.proximity.max_distance) == (1, None)
    assert settings.privacy.opt_out == ("007", "Ada B")
    assert settings.spark == {"ui.enabled": "true"}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("proximity.sheme=text", "Did you mean 'proximity.scheme'"),
        ("proximty.content_weight=1", "Did you mean 'proximity.content_weight'"),
        ("proximity.weights.text=0.7", "sum to 0.7"),
        ("proximity.content_weight=nan", "finite"),
        ("graph.direction=up", "'both', 'out' or 'in'"),
        ("input.timezone=Mars", "timezone"),
        ("proximity=1", "is a section"),
        ("seed", "key=value"),
    ],
)
def test_mistakes_are_named(assignment, message):
    with pytest.raises(UserError, match=message):
        from_words(assignment)


def test_all_mistakes_are_shown_at_once():
    with pytest.raises(UserError, match=r"(?s)max_distance.*seed"):
        from_words("proximity.max_distance=0", "seed=x")


@pytest.mark.parametrize("file", sorted((ROOT / "conf").glob("*.toml")), ids=lambda file: file.name)
def test_the_examples_are_valid(file):
    assert load_settings(file).model_fields_set


def test_the_manual_lists_exactly_the_settings():
    listed = re.findall(r"^\| `([\w.]+)` \|", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(setting_keys())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("recommend in --out o --set suggest.allow=a", "suggest.allow, which is for train, suggest"),
        ("recommend in --out o --set proximity.scheme=text", "--method proximity"),
        ("weekly in --method katz --set baselines.pagerank_steps=3", "--method pagerank"),
        ("ingest in --out o --set seed=1", "ingest would ignore"),
        ("suggest model --author a --set spark.master=local", "run on Spark"),
        ("evaluate mentions in --out o --set proximity.scheme=text", "would ignore"),
    ],
)
def test_a_command_refuses_a_setting_that_it_would_ignore(capsys, words, message):
    assert (main(words.split()), message in capsys.readouterr().err) == (2, True)


def test_a_call_does_too_and_every_setting_has_a_use():
    with pytest.raises(UserError, match="recommend would ignore"):
        recommend(None, settings={"suggest": {"allow": ["a"]}})
    for key in setting_keys():
        check_used({key: None}, "introduce" if key.startswith("introduce.") else "run", is_a_job=True)
