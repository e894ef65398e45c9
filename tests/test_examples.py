import re
import runpy

from helpers import ROOT


def test_the_notebook_runs(spark):
    names = runpy.run_path(str(ROOT / "notebooks/tour.py"))
    assert names["second_opinion"].count() == 5


def test_the_manuals_python_example_runs(spark):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/usage.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["contacts"].where("user = 'user10'").count() == 5
    assert names["contacts"].where("'user7' IN (user, candidate)").isEmpty()
