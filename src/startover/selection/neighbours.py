"""Exact nearest neighbours by cosine, with faiss where it is installed."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from importlib.metadata import distributions
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from startover.errors import UserError
from startover.runtime import gpus
from startover.runtime.progress import Progress

faiss: Any = import_module("faiss") if find_spec("faiss") else None

GPU_MAX_K = 2048
LONG_SEARCH_ROWS = 20_000
SPARE_CANDIDATES = 8
ROUNDING = 1e-4  # well above the error of a float32 product of unit vectors
CANDIDATES_PER_SEARCH = 2**20
VALUES_PER_BLOCK = 2**19  # so that the candidates stay in the CPU's cache


class Neighbours(NamedTuple):
    rows: np.ndarray  # (N, K) int32, the nearest first
    similarities: np.ndarray  # (N, K) float32 cosines


def nearest_neighbours(features: np.ndarray, k: int, *, gpu: bool = True) -> Neighbours:
    """The k nearest *other* rows of (N, D) features; of equally near ones, the lower rows.

    faiss proposes candidates, which are ranked again in float64. That makes the answer the
    same on every device, also among duplicates, which faiss orders as it likes.
    """
    features, k, count = np.asarray(features), int(k), len(features)
    if not 0 < k < count:
        raise ValueError(f"k must lie between 1 and {count - 1}, but is {k}")
    unit = np.ascontiguousarray(features / np.linalg.norm(features, axis=1, keepdims=True), "f4")
    result = Neighbours(np.empty((count, k), np.int32), np.empty((count, k), np.float32))
    unsettled, wanted = np.arange(count), k + 1 + SPARE_CANDIDATES
    while len(unsettled):
        wanted = min(wanted, count)
        index = _index(unit, gpu=gpu and wanted <= GPU_MAX_K)
        progress, tied = Progress(len(unsettled), "images searched"), []
        for queries in _blocks(unsettled, CANDIDATES_PER_SEARCH // wanted):
            rough, candidates = index.search(unit[queries], wanted)
            size = VALUES_PER_BLOCK // unit[:wanted].size
            with ThreadPoolExecutor(cpu_threads()) as pool:
                rank = partial(_rank, unit, into=result)
                list(pool.map(rank, _blocks(queries, size), _blocks(candidates, size)))
            # Where the last candidate ties with the k-th neighbour, so may rows beyond it.
            tied.append(queries[rough[:, -1] > result.similarities[queries, -1] - ROUNDING])
            progress.advance(len(queries))
        unsettled = np.concatenate(tied) if wanted < count else unsettled[:0]
        wanted *= 4
    return result


def gpu_count() -> int:
    """faiss aborts the process on a broken driver, so it is asked only where a GPU works."""
    return faiss.get_num_gpus() if faiss and gpus.expected("auto") and gpus.cards() else 0


def cpu_threads() -> int:
    return faiss.omp_get_max_threads() if faiss else 1


def gpu_allowed(device: str, rows: int) -> bool:
    """Whether to search on a GPU if there is one. A long search insists on one it was given."""
    if gpus.expected(device) and rows >= LONG_SEARCH_ROWS and not gpu_count():
        raise UserError(
            "This job has or wants a GPU, but faiss finds none. Install faiss-gpu in place of "
            "faiss-cpu (make install FAISS=gpu), mend the driver, or set device: cpu."
        )
    return device != "cpu"


def _blocks(rows: np.ndarray, size: int) -> list[np.ndarray]:
    return np.split(rows, range(max(1, size), len(rows), max(1, size)))


def _rank(unit: np.ndarray, queries: np.ndarray, candidates: np.ndarray, into: Neighbours) -> None:
    exact = np.einsum("qd,qcd->qc", unit[queries].astype("f8"), unit[candidates].astype("f8"))
    exact[candidates == queries[:, None]] = -np.inf
    order = np.lexsort((candidates, -exact))[:, : into.rows.shape[1]]
    into.rows[queries] = np.take_along_axis(candidates, order, axis=1)
    into.similarities[queries] = np.take_along_axis(exact, order, axis=1)


class _PlainIndex:
    """faiss's two builds exclude each other, so a plain `pip install` brings neither."""

    def __init__(self, unit: np.ndarray) -> None:
        from sklearn.neighbors import NearestNeighbors  # here, because that takes a second

        self.index = NearestNeighbors(algorithm="brute", metric="sqeuclidean").fit(unit)

    def search(self, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        distances, rows = self.index.kneighbors(queries, count)
        return 1 - distances / 2, rows


def _index(unit: np.ndarray, *, gpu: bool) -> Any:
    if not faiss:
        return _PlainIndex(unit)
    if all(any(distributions(name=name)) for name in ("faiss-cpu", "faiss-gpu")):
        raise UserError(
            "faiss-cpu and faiss-gpu are both installed, and overwrite each other's files. "
            "Uninstall both, then install one."
        )
    index = faiss.IndexFlatIP(unit.shape[1])
    if gpu and gpu_count():
        free = gpus.claim(1, gpu_count())
        index = faiss.index_cpu_to_gpus_list(index, gpus=free)
    index.add(unit)
    return index
