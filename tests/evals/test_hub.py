"""The hub's loading code, on local Parquet files with each benchmark's hub columns."""

import datasets
import pytest

from tests.evals.data_files import colours, hub_image, png, write_parquet
from tts_graph.evals.benchmarks import BENCHMARKS
from tts_graph.evals.data.records import DataError
from tts_graph.evals.dataset import open_dataset

RED = [(255, 0, 0)]
HALLUSION = {
    "category": "VS",
    "subcategory": "map",
    "set_id": "0",
    "question_id": "0",
    "question": "Is it?",
    "image": hub_image(),
}
HUB_ROWS = {
    "mmstar": {
        "val": {
            "index": 0,
            "question": "Which?\nOptions: A: x, B: y",
            "image": hub_image(),
            "answer": "B",
            "category": "math",
            "l2_category": "geometry",
            "meta_info": {"source": "s"},
        }
    },
    "realworldqa": {
        "test": {
            "image": hub_image(),
            "image_path": "0.webp",
            "question": "Which?\nA. x\nB. y",
            "answer": "B",
        }
    },
    "hallusionbench": {
        "image": {**HALLUSION, "visual_input": "1", "figure_id": "1", "gt_answer": "1"},
        "non_image": {**HALLUSION, "visual_input": "0", "figure_id": "0", "gt_answer": "0"},
    },
    "wemath": {
        "testmini": {
            "ID": "3stpes_1",
            "key": "3steps_1",
            "question number": 1,
            "question": "Which?",
            "option": "A. x;B. y",
            "answer": "B",
            "image_path": hub_image(),
            "knowledge concept": "Angles",
        }
    },
    "logicvista": {
        "test": {
            "id": "v1_0",
            "question": "Which? (A) x (B) y",
            "answer": "B",
            "image": hub_image(),
            "skill": ["spatial"],
        }
    },
    "aokvqa": {
        "validation": {
            "image": hub_image(),
            "question_id": "q",
            "question": "Which?",
            "choices": ["x", "y"],
            "correct_choice_idx": 1,
            "direct_answers": "['y']",
        }
    },
}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)


def publish(folder, splits, config="default"):
    files = "".join(f"\n  - {{split: {name}, path: {name}.parquet}}" for name in splits)
    for name, row in splits.items():
        write_parquet(folder / f"{name}.parquet", [row])
    card = f"---\nconfigs:\n- config_name: {config}\n  data_files:{files}\n---\n"
    (folder / "README.md").write_text(card)
    return folder


@pytest.mark.parametrize("name", HUB_ROWS)
def test_benchmarks_load_by_name_and_from_a_mirror(tmp_path, name):
    # `datasets` prefers a local folder that has the hub id's name.
    hub = BENCHMARKS[name].hub
    folder = publish(tmp_path / hub.id, HUB_ROWS[name], hub.config or "default")
    rows = list(open_dataset(name))
    assert rows == list(open_dataset(folder.rename(tmp_path / "mirror"), benchmark=name))
    read = [(row.question, row.choices, row.gold, colours(row)) for row in rows]
    if name == "hallusionbench":
        assert read == [("Is it?", None, "yes", RED), ("Is it?", None, "no", [])]
    else:
        assert read == [("Which?", ("x", "y"), "B", RED)]


def test_a_users_data_set_needs_a_split_only_if_it_has_several(tmp_path):
    row = {"question": "q", "image": hub_image()}
    assert len(open_dataset(publish(tmp_path / "one", {"train": row}))) == 1
    two = publish(tmp_path / "two", {"train": row, "test": row})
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
