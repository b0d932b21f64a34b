import asyncio
import sqlite3
from contextlib import closing

from tests.evals.data_files import png, write_jsonl
from tts_graph import ScriptedModel
from tts_graph.evals.store import open_store

TAGGED = "It looks like it. <answer>A</answer>"


def write_rows(folder, count, name="rows.jsonl", **cells):
    """Even rows have the answer A, and odd ones B."""
    (folder / "red.png").write_bytes(png())
    rows = [
        {"question": f"Which is {n}?", "choices": ["x", "y"], "answer": "AB"[n % 2]}
        | {"image": "red.png", **cells}
        for n in range(count)
    ]
    return write_jsonl(folder / name, rows)


def number_of(request):
    return int(request.messages[0].text.partition("Which is ")[2].partition("?")[0])


def query(folder, statement):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database:
        return database.execute(statement).fetchall()


def shown(folder):
    """Each current variant's answers, by its label."""
    with open_store(folder) as store:
        return {v.label: [result.answer for result in store.results(v)] for v in store.variants()}


class Weights(ScriptedModel):
    def __init__(self, revision, script=TAGGED):
        super().__init__(script)
        self.revision = revision

    @property
    def identity(self):
        return {"model": "scripted", "revision": self.revision}


class Crowded(ScriptedModel):
    """Answers nothing until `size` calls wait, and notes the most that ever did."""

    def __init__(self, size):
        super().__init__(TAGGED)
        self.size, self.inside, self.most = size, 0, 0
        self.full = asyncio.Event()

    async def generate(self, request, on_text=None):
        self.inside += 1
        self.most = max(self.most, self.inside)
        if self.inside == self.size:
            asyncio.get_running_loop().call_later(0.2, self.full.set)  # room for too many to come
        await asyncio.wait_for(self.full.wait(), 20)
        self.inside -= 1
        return await super().generate(request)
