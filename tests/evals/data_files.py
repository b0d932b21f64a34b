"""Small data files, drawn and written on the spot."""

import csv
import io
import json

import PIL.Image
import pyarrow
import pyarrow.parquet


def png(colour="red"):
    buffer = io.BytesIO()
    PIL.Image.new("RGB", (8, 8), colour).save(buffer, "PNG")
    return buffer.getvalue()


def hub_image(colour="red"):
    return {"bytes": png(colour), "path": None}


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_grid(path, lines, delimiter=","):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(lines)
    return path


def write_parquet(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    return path


def colours(row):
    return [image.to_pil().getpixel((0, 0)) for image in row.task()["images"]]
