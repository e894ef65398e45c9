"""People as vectors, by implicit-feedback ALS, so that two can be alike without sharing a contact."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, csr_matrix, eye_array

from commintent_spark.engine.machine import one_blas_thread
from commintent_spark.kernels.arrays import Floats, Ints, inverse, row_sizes
from commintent_spark.kernels.top import best

# One factor for this many linked users, in multiples of eight.
_USERS_FOR_A_FACTOR, _MOST_FACTORS = 32, 128
_ITERATIONS = 8
# Being addressed, and oneself, as shares of addressing someone.
_INCOMING_WEIGHT, _SELF_WEIGHT = 0.3, 3
# Hu, Koren and Volinsky's alpha (confidence for each unit of evidence) and lambda (the L2 penalty).
_ALPHA, _LAMBDA = 5, 38
# Candidates come from this many of the most addressed, which bounds a dense product.
_POOL = 20_000


@dataclass(frozen=True)
class Embeddings:
    """Unit vectors, with their lengths apart."""

    seekers: Floats
    """The user factors. ``sought`` are the item factors."""
    sought: Floats
    seekers_length: Floats
    sought_length: Floats
    audience_seekers: Floats
    """The mean over those who address each user."""
    pool: Ints
    pool_factors: Floats
    """Their item factors, in double precision so that the size of a batch cannot change a rounding that matters."""

    @classmethod
    def of(cls, liking: csr_array, audiences: csr_array, popularity: Floats, seed: int) -> "Embeddings":
        seekers, sought = _factors(liking, seed)
        own, theirs = (np.linalg.norm(each, axis=1) for each in (seekers, sought))
        pool, directions = np.sort(best(popularity, _POOL)), unit(seekers)
        pool_factors = np.ascontiguousarray(sought[pool].T, float)
        return cls(directions, unit(sought), own, theirs, unit(audiences @ directions), pool, pool_factors)


def _factors(liking: csr_array, seed: int) -> tuple[Floats, Floats]:
    """Everyone also likes themselves, which draws a person's two vectors together."""
    from implicit.cpu.als import AlternatingLeastSquares

    both = liking + _INCOMING_WEIGHT * liking.T
    rank = int(np.clip(np.count_nonzero(row_sizes(both.tocsr())) // _USERS_FOR_A_FACTOR // 8 * 8, 8, _MOST_FACTORS))
    confidence = csr_matrix(_ALPHA * (both + _SELF_WEIGHT * eye_array(liking.shape[0])), dtype=np.float32)
    confidence.data = 1 + confidence.data
    with one_blas_thread(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        als = AlternatingLeastSquares(rank, _LAMBDA, iterations=_ITERATIONS, num_threads=1, random_state=seed)
        als.fit(confidence, show_progress=False)
    return als.user_factors, als.item_factors


def unit(vectors: Floats) -> Floats:
    return np.ascontiguousarray(
        vectors * inverse(np.linalg.norm(vectors, axis=1))[:, None].astype(np.float32), np.float32
    )
