"""The hub's loading code, on local Parquet files with each benchmark's hub columns."""

import datasets
import pytest

from tests.evals.data_files import colours, hub_image, png, write_parquet
from tests.evals.hub_rows import HUB_ROWS
from tts_graph.evals.benchmarks import BENCHMARKS
from tts_graph.evals.data.records import DataError
from tts_graph.evals.dataset import open_dataset

SPLITS = {
    "mmstar": "val",
    "realworldqa": "test",
    "hallusionbench": "image",
    "wemath": "testmini",
    "logicvista": "test",
    "aokvqa": "validation",
}
FIRST_ROWS = {
    "mmstar": ("Who waves?", ("A man.", "A girl, in red.", "Nobody."), "B"),
    "realworldqa": ("Where is the van?", ("Left", "Right", "Ahead"), "C"),
    "hallusionbench": ("Is bar 1 the tallest?", None, "yes"),
    "wemath": ("What is x in step 1?", ("1", "2", "3", "No correct answer"), "B"),
    "logicvista": ("Which two fit? (A) (B) (C) (D)", None, "A, C"),
    "aokvqa": ("What is in cup 0?", ("tea", "none", "b", "007"), "A"),
}


def read(dataset):
    return [(row.question, row.choices, row.gold, colours(row)) for row in dataset]


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)


def publish(folder, splits, config="default"):
    files = "".join(f"\n  - {{split: {name}, path: {name}.parquet}}" for name in splits)
    for name, rows in splits.items():
        write_parquet(folder / f"{name}.parquet", rows)
    card = f"---\nconfigs:\n- config_name: {config}\n  data_files:{files}\n---\n"
    (folder / "README.md").write_text(card)
    return folder


@pytest.mark.parametrize("name", HUB_ROWS)
def test_benchmarks_load_by_name_and_from_a_mirror(tmp_path, name):
    # `datasets` prefers a local folder that has the hub id's name.
    hub, written = BENCHMARKS[name].hub, HUB_ROWS[name]
    splits = {SPLITS[name]: written}
    if name == "hallusionbench":
        splits = {"image": written[:-1], "non_image": written[-1:]}
    folder = publish(tmp_path / hub.id, splits, hub.config or "default")
    rows = read(open_dataset(name))
    assert rows == read(open_dataset(folder.rename(tmp_path / "mirror"), benchmark=name))
    assert len(rows) == len(written) and rows[0] == (*FIRST_ROWS[name], [(255, 0, 0)])
    assert (rows[-1][-1] == []) == (name in ("hallusionbench", "logicvista"))


def test_a_users_data_set_needs_a_split_only_if_it_has_several(tmp_path):
    rows = [{"question": "q", "image": hub_image()}]
    assert len(open_dataset(publish(tmp_path / "one", {"train": rows}))) == 1
    two = publish(tmp_path / "two", {"train": rows, "test": rows})
    with pytest.raises(DataError, match="train, test; name one with --split"):
        open_dataset(two)
    assert len(open_dataset(two, split="train+test")) == 2
    with pytest.raises(DataError, match="cannot load it"):
        open_dataset(two, split="dev")


def test_class_labels_read_as_their_names(tmp_path):
    features = datasets.Features(
        question=datasets.Value("string"),
        image=datasets.Image(),
        label=datasets.ClassLabel(names=["cat", "dog"]),
    )
    columns = {"question": ["q", "q"], "image": [hub_image()] * 2, "label": [1, -1]}
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "pets" / "test.parquet")
    assert [row.gold for row in open_dataset("pets")] == ["dog", None]


def test_a_hub_data_set_cannot_name_the_users_files(tmp_path, monkeypatch):
    (tmp_path / "private.png").write_bytes(png())
    rows = datasets.Dataset.from_list([{"question": "q", "image": str(tmp_path / "private.png")}])
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: rows)
    with pytest.raises(DataError, match="not stored in the data set"):
        open_dataset("someone/rows", split="test")
