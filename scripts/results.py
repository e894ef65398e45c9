"""Comparing what two runs wrote."""

from pathlib import Path

import pandas as pd

from commintent_spark import Suggester


def results_in(folder: Path) -> dict[str, pd.DataFrame]:
    """Every table, in one order and without the clock's time, and what each model suggests."""
    found = {}
    for place in {file.parent for file in folder.rglob("*.parquet") if ".commintent" not in file.parts}:
        table = pd.read_parquet(place).drop(columns="ran_at", errors="ignore")
        found[str(place.relative_to(folder))] = table.loc[
            table.round(dict.fromkeys(table.select_dtypes("floating"), 5)).astype(str).sort_values(list(table)).index
        ]
    for model in folder.rglob("model.npz"):
        draft = {"author": "user1", "text": "Which valve?", "created_at": "2030-01-01"}
        found[str(model.relative_to(folder))] = pd.DataFrame(Suggester.load(model.parent).suggest(draft))
    return {name: table.reset_index(drop=True) for name, table in found.items()}


def differences(
    expected: dict[str, pd.DataFrame], found: dict[str, pd.DataFrame], tolerance: float = 1e-9
) -> list[str]:
    differing = sorted(expected.keys() ^ found.keys())
    for name in sorted(expected.keys() & found.keys()):
        try:
            pd.testing.assert_frame_equal(found[name], expected[name], rtol=tolerance, atol=tolerance)
        except AssertionError as difference:
            differing.append(f"{name}: {str(difference)[:600]}")
    return differing
