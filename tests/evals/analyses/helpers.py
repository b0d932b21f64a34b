import csv
import json

from tts_graph.evals.analyses.views import views
from tts_graph.evals.store import open_store


def summaries(out, analysis):
    with open_store(out) as store:
        return [view.summaries() for _, view in views(store, analysis, store.variants())]


def measured(out, analysis):
    with open_store(out) as store:
        [variant] = store.variants()
        return [json.loads(found.data) for found in store.measurements(variant, analysis)]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def long_chain(folder, keys=""):
    """A strategy whose chain always has 12 tokens."""
    node = f'{{type: sample, prompt: "{{{{ question }}}}", min_tokens: 12, {keys}}}'
    (folder / "long.yaml").write_text(f'nodes: {{a: {node}}}\noutput: "{{{{ a }}}}"')
    return folder / "long.yaml"
