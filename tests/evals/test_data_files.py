import base64
import json
import os
import tracemalloc

import openpyxl
import PIL.Image
import pytest

from tests.evals.data_files import colours, hub_image, png, write_grid, write_jsonl, write_parquet
from tts_graph.evals.data import files
from tts_graph.evals.data.records import DataError
from tts_graph.evals.dataset import open_dataset

RED, BLUE = (255, 0, 0), (0, 0, 255)
GRID = [
    ["id", "question", "image", "A", "B", "C", "answer"],
    ["01", 'Which "code",\nif any?', "red.png", "None", "007", "NA", "007"],
    ["02", "Größe?", "red.png", "1.50", "", "nan", "c"],
]
OBJECTS = [dict(zip(GRID[0], line, strict=True)) for line in GRID[1:]]
EXPECTED = [
    ("01", 'Which "code",\nif any?', ("None", "007", "NA"), "B", [RED]),
    ("02", "Größe?", ("1.50", "", "nan"), "C", [RED]),
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "red.png").write_bytes(png())
    return tmp_path


def read(path, **options):
    return [
        (r.id, r.question, r.choices, r.gold, colours(r)) for r in open_dataset(path, **options)
    ]


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, lines in sheets.items():
        sheet = workbook.create_sheet(name)
        for line in lines:
            sheet.append(line)
    workbook.save(path)
    return path


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "lines",
    [
        GRID,
        [["Question bank, May"], [], [f" {name.upper()} " for name in GRID[0]], *GRID[1:]],
        [GRID[0], [""] * 7, GRID[1], [], GRID[0], GRID[2], [""] * 7],
        [["", *line, ""] for line in GRID],
    ],
    ids=["clean", "title and capitals", "empty rows and repeated header", "empty columns"],
)
def test_delimited_files_as_people_save_them(folder, lines, delimiter):
    assert read(write_grid(folder / "rows.csv", lines, delimiter)) == EXPECTED


def test_byte_order_mark_and_excels_separator_line(folder):
    path = write_grid(folder / "rows.csv", GRID, ";")
    path.write_bytes(b"\xef\xbb\xbfsep=;\r\n" + path.read_bytes())
    assert read(path) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(OBJECTS),
        json.dumps({"version": 1, "tags": ["x"], "data": OBJECTS}),
        json.dumps({row["id"]: {k: v for k, v in row.items() if k != "id"} for row in OBJECTS}),
        "\n".join(map(json.dumps, OBJECTS)),
        json.dumps(OBJECTS).replace('"1.50"', "1.50"),
    ],
    ids=["list", "wrapped", "by id", "lines", "decimal"],
)
def test_json_layouts(folder, text):
    (folder / "rows.json").write_text(text)
    assert read(folder / "rows.json") == EXPECTED


def test_a_json_list_saved_as_jsonl(folder):
    (folder / "rows.jsonl").write_text(json.dumps(OBJECTS, indent=2))
    assert read(folder / "rows.jsonl") == EXPECTED


def test_jsonl_parquet_and_xlsx_agree(folder):
    assert read(write_jsonl(folder / "rows.jsonl", OBJECTS)) == EXPECTED
    embedded = [{**row, "image": hub_image()} for row in OBJECTS]
    assert read(write_parquet(folder / "rows.parquet", embedded)) == EXPECTED
    path = write_workbook(folder / "rows.xlsx", Notes=[["Read me"]], Rows=[["Title"], [], *GRID])
    assert read(path) == EXPECTED


def test_spreadsheet_numbers_read_as_shown(folder):
    workbook = openpyxl.Workbook()
    workbook.active.append(["question", "image", "A", "B", "C", "answer"])
    workbook.active.append(["Which?", "red.png", 7, 0.07, 3.0, 3])
    workbook.active["C2"].number_format, workbook.active["D2"].number_format = "000", "0%"
    workbook.save(folder / "rows.xlsx")
    assert read(folder / "rows.xlsx")[0][2:4] == (("007", "7%", "3"), "C")


@pytest.mark.parametrize(
    ("cell", "message"), [("#N/A", "holds the error #N/A"), ("=1+1", "a formula with no result")]
)
def test_a_cell_without_a_value_is_named_if_it_is_used(folder, cell, message):
    lines = [["question", "image", "answer", "note"], ["Which?", "red.png", "x", cell]]
    assert len(open_dataset(write_workbook(folder / "rows.xlsx", Rows=lines))) == 1
    with pytest.raises(DataError, match=f"rows.xlsx:2: the cell D2 .*{message}"):
        open_dataset(folder / "rows.xlsx", columns={"answer": "note"})


def test_two_sheets_of_rows_need_a_choice(folder):
    path = write_workbook(folder / "rows.xlsx", Train=GRID[:2], Test=GRID)
    with pytest.raises(DataError, match=r"Train.*Test.*--split"):
        open_dataset(path)
    assert read(path, split="Test") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "question,image\nGröße?,red.png".encode("cp1252"), "not UTF-8"),
        ("a.csv", b'question,image\nok,red.png\n"open,red.png\nb,red.png\n', r"a.csv:3: .*quot"),
        ("a.csv", b"question,image\nWhat, then?,red.png\n", "a.csv:2: 3 cells under 2 headers"),
        ("a.csv", b"question,image,answer,Answer\nq,red.png,x,y\n", "two columns are named"),
        ("a.csv", b"frage;bild\nq;red.png\n", "frage, bild.*--column question=NAME"),
        ("a.csv", b"question,scan\nq,red.png\n", "--column image=NAME"),
        ("a.csv", b"", "no rows"),
        ("a.csv", b"question,image\n", "no rows"),
        ("a.json", b'[{"question": "q"},\n]', "a.json:[12]: not valid JSON"),
        ("a.json", b"3", "expected a list of rows"),
        ("a.jsonl", b"{oops\n", "a.jsonl:1: not one JSON object"),
        ("a.xlsx", b"question,image", "not a readable XLSX"),
        ("a.parquet", b"question,image", "not a readable Parquet"),
        ("a.xls", b"", "cannot read this kind of file"),
    ],
)
def test_unreadable_files_say_why(folder, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(DataError, match=message):
        open_dataset(folder / name)


def test_a_json_document_has_a_size_limit(folder, monkeypatch):
    monkeypatch.setattr(files, "MAX_JSON_BYTES", 10)
    (folder / "rows.json").write_text(json.dumps(OBJECTS))
    with pytest.raises(DataError, match="read whole"):
        open_dataset(folder / "rows.json")


def test_a_file_edited_during_a_run_is_refused(folder):
    dataset = open_dataset(write_grid(folder / "rows.csv", GRID))
    write_grid(folder / "rows.csv", GRID[:2])
    with pytest.raises(DataError, match="changed"):
        list(dataset)


def test_vlmevalkit_image_cells(folder):
    red, blue = (base64.b64encode(png(colour)).decode() for colour in ("red", "blue"))
    lines = [
        ["index", "image", "hint", "question", "A", "B", "C", "answer", "l2-category"],
        ["0", "x1", "Look.", "q", "", "None", "no", "B", "shapes"],
        ["x1", blue, "", "q", "a", "b", "", "A", "shapes"],
        ["2", str([red, blue]), "", "q", "a", "b", "", "", "shapes"],
    ]
    path = write_grid(folder / "Set.tsv", lines, "\t")
    expected = [
        ("0", "Look.\nq", ("", "None", "no"), "B", [BLUE]),
        ("x1", "q", ("a", "b"), "A", [BLUE]),
        ("2", "q", ("a", "b"), None, [RED, BLUE]),
    ]
    assert read(path) == expected
    assert all(read(path, limit=1, seed=seed)[0] in expected for seed in range(6))
    assert next(iter(open_dataset(path))).metadata == {"l2_category": "shapes"}


def test_shared_images_with_nowhere_to_go_are_a_plain_error(tmp_path, monkeypatch):
    lines = [
        ["index", "image", "question"],
        [0, base64.b64encode(png()).decode(), "q"],
        [1, 0, "q"],
    ]
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(DataError, match="set TMPDIR"):
        open_dataset(write_grid(tmp_path / "rows.tsv", lines, "\t"))


def test_vlmevalkit_image_folder(tmp_path):
    (tmp_path / "images" / "Set").mkdir(parents=True)
    (tmp_path / "images" / "Set" / "a.png").write_bytes(png())
    lines = [["index", "image_path", "question"], ["0", "['a.png']", "q"]]
    assert read(write_grid(tmp_path / "Set.tsv", lines, "\t"))[0][-1] == [RED]


def test_memory_does_not_grow_with_the_images(tmp_path):
    PIL.Image.frombytes("L", (400, 400), os.urandom(160_000)).save(tmp_path / "noise.png")
    cell = base64.b64encode((tmp_path / "noise.png").read_bytes()).decode()

    def peak(rows):
        lines = [[n, cell if n % 2 else n + 1, "q"] for n in range(rows)]
        path = write_grid(tmp_path / "big.tsv", [["index", "image", "question"], *lines], "\t")
        tracemalloc.start()
        try:
            assert sum(len(row.images) for row in open_dataset(path)) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(120) < 1.5 * peak(40)
