"""The run store's file. Its format is a promise: docs/evaluation.md describes it."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tts_graph.errors import TtsGraphError

FILE_NAME = "run.sqlite"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"TTSG")
RESUME_ADVICE = "What had finished is kept, and the same command resumes."

TABLES = """
CREATE TABLE evaluations (  -- each time that the folder was evaluated into
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,  -- ISO 8601, UTC
    versions TEXT NOT NULL  -- JSON: Python and libraries
);
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,  -- the benchmark, hub id or file, with its split and config
    name TEXT NOT NULL UNIQUE,
    benchmark TEXT NOT NULL
);
CREATE TABLE rows (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,  -- of the columns below
    name TEXT NOT NULL,  -- its id in the data
    question TEXT NOT NULL,
    choices TEXT NOT NULL,  -- JSON, as are also_correct, metadata and images
    kind TEXT NOT NULL,
    gold TEXT,
    also_correct TEXT NOT NULL,
    metadata TEXT NOT NULL,
    images TEXT NOT NULL,  -- digests
    problem TEXT
);
CREATE TABLE dataset_rows (  -- the rows that each data set had when it was last evaluated
    dataset INTEGER NOT NULL REFERENCES datasets,
    position INTEGER NOT NULL,
    row INTEGER NOT NULL REFERENCES rows,
    PRIMARY KEY (dataset, position)
) WITHOUT ROWID;
CREATE TABLE images (digest TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TABLE variants (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,  -- of all that decides its results
    current INTEGER NOT NULL,
    evaluation INTEGER REFERENCES evaluations,  -- the last that asked for it
    dataset INTEGER NOT NULL REFERENCES datasets,
    model TEXT NOT NULL,
    identity TEXT NOT NULL,  -- JSON, as are settings, params, changed_params, roles and limits
    settings TEXT NOT NULL,
    parameters INTEGER,
    strategy TEXT NOT NULL,
    strategy_digest TEXT NOT NULL,
    description TEXT NOT NULL,
    params TEXT NOT NULL,
    changed_params TEXT NOT NULL,
    max_tokens INTEGER,
    roles TEXT NOT NULL,
    limits TEXT NOT NULL
);
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    variant INTEGER NOT NULL REFERENCES variants,
    row INTEGER NOT NULL REFERENCES rows,
    answer TEXT,
    correct INTEGER,
    found_by TEXT,
    confidence REAL,
    agreement REAL,
    error TEXT,
    calls INTEGER NOT NULL,
    second_rounds INTEGER NOT NULL,
    truncated_calls INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    seconds REAL NOT NULL,
    seconds_alone REAL,
    text TEXT NOT NULL,
    UNIQUE (variant, row)
);
CREATE TABLE calls (  -- each result's calls, as its strategy saw them
    result INTEGER NOT NULL REFERENCES results ON DELETE CASCADE,
    position INTEGER NOT NULL,
    node TEXT NOT NULL,
    path TEXT NOT NULL,
    role TEXT,
    answer TEXT,
    correct INTEGER,
    found_by TEXT,
    second_round INTEGER NOT NULL,
    truncated INTEGER NOT NULL,
    temperature REAL NOT NULL,
    seed INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL,
    completion_tokens INTEGER NOT NULL,
    images TEXT NOT NULL,  -- JSON: digests
    system TEXT,
    prompt TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (result, position)
);
CREATE TABLE replies (  -- what the models were really asked, each call once
    digest TEXT NOT NULL,  -- of the model's identity and the request, without the next two
    max_tokens INTEGER NOT NULL,
    min_tokens INTEGER NOT NULL,
    evaluation INTEGER NOT NULL REFERENCES evaluations,
    request TEXT NOT NULL,  -- JSON
    error TEXT,  -- a failed call has this instead of the columns below
    text TEXT,  -- null for the scores of options, which are in logprobs
    truncated INTEGER,
    prompt_tokens INTEGER,
    completion_tokens INTEGER,
    token_ends BLOB,  -- little-endian 32-bit integers
    logprobs BLOB,  -- little-endian 64-bit floats, as is token_confidences
    token_confidences BLOB,
    PRIMARY KEY (digest, max_tokens, min_tokens)
);
"""
# Added by the first analysis of a run.
MEASUREMENTS = """
CREATE TABLE IF NOT EXISTS measurements (  -- what an analysis found on a row, as it was last asked
    variant INTEGER NOT NULL REFERENCES variants,
    row INTEGER NOT NULL REFERENCES rows,
    analysis TEXT NOT NULL,
    settings TEXT NOT NULL,  -- JSON
    data BLOB NOT NULL,  -- JSON, or NumPy's .npz for attention
    PRIMARY KEY (variant, analysis, row)
);
"""


class StoreError(TtsGraphError):
    """A run store cannot be opened, read or written."""


def check_format(database: sqlite3.Connection, path: Path) -> None:
    (application,) = database.execute("PRAGMA application_id").fetchone()
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if application != APPLICATION_ID:
        raise StoreError(f"{path} is not a run store of tts-graph")
    if version > VERSION:
        raise StoreError(
            f"{path} has format {version}, and this tts-graph reads up to format {VERSION}. "
            "Upgrade it: pip install --upgrade tts-graph"
        )


@contextmanager
def as_store_errors(path: Path, doing: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StoreError(f"{path}: cannot {doing} the run store: {reason}{advice}") from None
