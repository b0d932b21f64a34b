"""The run store: one SQLite file with every call and result of a run.

with open_store("runs/first") as store:
    for variant in store.variants():
        scores = get_benchmark(variant.dataset.benchmark).score(store.outcomes(variant))
        for result in store.results(variant):
            calls = store.calls(result)
"""

from tts_graph.evals.store.reader import Store, open_store
from tts_graph.evals.store.records import (
    StoredCall,
    StoredDataset,
    StoredEvaluation,
    StoredResult,
    StoredRow,
    Variant,
)
from tts_graph.evals.store.schema import StoreError

__all__ = [
    "Store",
    "StoreError",
    "StoredCall",
    "StoredDataset",
    "StoredEvaluation",
    "StoredResult",
    "StoredRow",
    "Variant",
    "open_store",
]
