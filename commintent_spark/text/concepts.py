"""Eq. 1 and 2: how alike two tags, or two group names, are."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scipy.sparse import csr_array

from commintent_spark.kernels.arrays import Floats, Ints, lists_as_matrix, positions, row_sizes

ID_MARK = "\0"
"""Put before a name that is only an id, which is like nothing but itself."""


@dataclass(frozen=True)
class ConceptTable:
    """The part of WordNet that one community's names touch: small enough to broadcast."""

    names: pa.Array
    """The names that WordNet knows."""
    relations: tuple[csr_array, ...]
    """Names by lemmas, for S, H, Hp and their union."""

    @classmethod
    def build(cls, names: pa.Array) -> "ConceptTable":
        """Look up distinct, lower-case names."""
        forms, synsets = _packaged("wordnet_forms.parquet"), _packaged("wordnet_synsets.parquet")
        spellings = pc.replace_substring_regex(names, "[ -]", "_")
        forms = forms.filter(pc.is_in(forms["form"], spellings))
        found = positions(spellings, forms["form"].combine_chunks())
        senses = _numbers_as_matrix(forms["synsets"].take(found[found >= 0]), len(synsets))
        lemma_count = 1 + max(pc.max(pc.list_flatten(column)).as_py() for column in synsets.columns)
        relations = [senses @ _numbers_as_matrix(column, lemma_count) for column in synsets.columns]
        relations.append(relations[0] + relations[1] + relations[2])
        return cls(names.filter(found >= 0), tuple(relation.sign() for relation in relations))

    def similarity(self, left: pa.Array, right: pa.Array) -> Floats:
        """max(Levenshtein, mean Jaccard of S, H and Hp, Jaccard of their union), for lower-case names.

        Chelmis and Prasanna, "Predicting Communication Intention in Social Networks", Eq. 2.
        """
        table = cdist(left.to_pylist(), right.to_pylist(), scorer=Levenshtein.normalized_similarity, dtype=np.float32)
        for view, names in ((table, left), (table.T, right)):
            ids = np.flatnonzero(pc.starts_with(names, ID_MARK))
            view[ids] = view[ids] == 1

        left_found, right_found = positions(left, self.names), positions(right, self.names)
        rows, columns = np.flatnonzero(left_found >= 0), np.flatnonzero(right_found >= 0)
        if len(rows) and len(columns):
            synonyms, hypernyms, hyponyms, union = (
                _jaccard(relation, left_found[rows], right_found[columns]) for relation in self.relations
            )
            meaning = ((synonyms + hypernyms + hyponyms) / 3).maximum(union).tocoo()
            cells = rows[meaning.row], columns[meaning.col]
            table[cells] = np.maximum(table[cells], meaning.data)
        return table


def _jaccard(sets: csr_array, left: Ints, right: Ints) -> csr_array:
    sizes = row_sizes(sets)
    shared = (sets[left] @ sets[right].T).tocoo()
    shared.data = shared.data / (sizes[left[shared.row]] + sizes[right[shared.col]] - shared.data)
    return shared.tocsr()


def _numbers_as_matrix(lists: pa.ChunkedArray, width: int) -> csr_array:
    return lists_as_matrix(lists, pc.list_flatten(lists).to_numpy(), width)


def _packaged(name: str, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader((files(__package__) / "data" / name).read_bytes())).read(columns)


@cache
def parts_of_speech() -> dict[str, str]:
    """What each English word mostly is: ``noun``, ``verb``, ``adjective``, ``adverb`` or ``name``."""
    forms = _packaged("wordnet_forms.parquet", ["form", "part"])
    forms = forms.filter(pc.utf8_is_alpha(forms["form"]))
    return dict(zip(*(column.to_numpy() for column in forms.columns), strict=True))
