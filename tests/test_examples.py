import re
import runpy

from helpers import ROOT


def test_the_notebook_runs(spark):
    names = runpy.run_path(str(ROOT / "notebooks/tour.py"))
    assert names["second_opinion"].count() == 5


def example_in(page):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    return example


def test_the_manuals_python_example_runs(spark, tmp_path, monkeypatch, capsys):
    names = {}
    exec(example_in("usage.md"), names)
    assert names["contacts"].where("user = 'user10'").count() == 5
    assert names["contacts"].where("'user7' IN (user, candidate)").isEmpty()

    monkeypatch.chdir(tmp_path)
    names["model"].save("model")
    exec(example_in("mentions.md"), {})
    assert re.search(r"^3 \w+ \w", capsys.readouterr().out, re.MULTILINE)
