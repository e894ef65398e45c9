"""Scoring with boosted trees, and saying which features raised a score.

LightGBM fits them. Walking them here spares a service its import, and explains a score in microseconds.
"""

from typing import Any, NamedTuple

import numpy as np

from commintent_spark.kernels.arrays import Floats, Ints, as_singles
from commintent_spark.kernels.compiled import compiled

_ROWS_AT_ONCE = 64


class Forest(NamedTuple):
    """Nodes of every tree. A node's two children are side by side, and a leaf is its own first child."""

    roots: Ints
    depths: Ints
    features: Ints
    thresholds: Floats
    children: Ints
    values: Floats

    @classmethod
    def from_lightgbm(cls, trees: list[dict[str, Any]]) -> "Forest":
        """From ``Booster.dump_model()["tree_info"]``, for features that are finite float32."""
        nodes = [(tree["tree_structure"], number, 0) for number, tree in enumerate(trees)]
        depths, rows = [0] * len(nodes), []
        for place, (node, tree, depth) in enumerate(nodes):
            depths[tree] = max(depths[tree], depth)
            if "leaf_value" in node:
                rows.append((0, float(np.finfo(np.float32).max), place, node["leaf_value"]))
            else:
                rows.append((node["split_feature"], node["threshold"], len(nodes), node["internal_value"]))
                nodes += [(node[side], tree, depth + 1) for side in ("left_child", "right_child")]
        return cls.from_lists([range(len(depths)), depths, *zip(*rows, strict=True)])

    @classmethod
    def from_lists(cls, columns: list[Any]) -> "Forest":
        kinds = (np.uint32, np.uint32, np.uint32, np.float64, np.uint32, np.float64)
        arrays: list[Any] = [np.array(column, kind) for column, kind in zip(columns, kinds, strict=True)]
        return cls(*arrays)

    def scaled(self, factor: float) -> "Forest":
        return self._replace(values=self.values * factor)

    def scores(self, rows: Floats) -> Floats:
        return _scores(self, as_singles(rows))

    def gains(self, rows: Floats) -> Floats:
        """For each row and feature, how much the splits on that feature moved the score on the way to the leaves."""
        return _gains(self, as_singles(rows))


@compiled
def _scores(forest: Forest, rows: Floats) -> Floats:
    """Many rows take each step together and without a branch, so the processor overlaps their loads."""
    roots, depths, features, thresholds, children, values = forest
    scores, nodes = np.zeros(len(rows)), np.empty(_ROWS_AT_ONCE, np.uint32)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        block, totals = rows[first : first + _ROWS_AT_ONCE], scores[first : first + _ROWS_AT_ONCE]
        for tree in range(len(roots)):
            nodes[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = children[node] + (block[row, features[node]] > thresholds[node])
            for row in range(len(block)):
                totals[row] += values[nodes[row]]
    return scores


@compiled
def _gains(forest: Forest, rows: Floats) -> Floats:
    roots, depths, features, thresholds, children, values = forest
    gains = np.zeros(rows.shape)
    for row in range(len(rows)):
        for tree in range(len(roots)):
            node = np.int64(roots[tree])
            for _ in range(depths[tree]):
                child = np.int64(children[node]) + (rows[row, features[node]] > thresholds[node])
                gains[row, features[node]] += values[child] - values[node]
                node = child
    return gains
