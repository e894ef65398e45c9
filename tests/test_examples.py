import re
import runpy

import pytest
from helpers import ROOT
from matplotlib import pyplot


@pytest.mark.parametrize("notebook", sorted(ROOT.glob("notebooks/*.py")), ids=lambda path: path.stem)
def test_each_notebook_runs_and_draws(spark, notebook, monkeypatch):
    drawn = []
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: (drawn.extend(pyplot.gca().patches), pyplot.close()))
    runpy.run_path(str(notebook), {"spark": spark, "display": lambda shown: shown._repr_html_()})
    assert any(bar.get_width() > 0 for bar in drawn)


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
