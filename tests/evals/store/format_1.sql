PRAGMA application_id = 1414812487;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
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
INSERT INTO "calls" VALUES(1,0,'chain','chain',NULL,NULL,0,NULL,0,0,0.0,0,22,3,'["ff32f1c63e43c3a9cfbdcbbdb25b79621f265794c77087e7da4931c0c693a3bc"]',NULL,'Which colour?
A. red
B. blue
Think step by step.
Answer with the option''s letter from the given choices inside <answer>...</answer> tags.','Let me see.');
INSERT INTO "calls" VALUES(1,1,'chain','chain',NULL,'A',1,'bare',1,0,0.0,0,36,1,'["ff32f1c63e43c3a9cfbdcbbdb25b79621f265794c77087e7da4931c0c693a3bc"]',NULL,'Answer only with the option''s letter from the given choices directly.','A');
CREATE TABLE dataset_rows (  -- the rows that each data set had when it was last evaluated
    dataset INTEGER NOT NULL REFERENCES datasets,
    position INTEGER NOT NULL,
    row INTEGER NOT NULL REFERENCES rows,
    PRIMARY KEY (dataset, position)
) WITHOUT ROWID;
INSERT INTO "dataset_rows" VALUES(1,0,1);
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL UNIQUE,  -- the benchmark, hub id or file, with its split and config
    name TEXT NOT NULL UNIQUE,
    benchmark TEXT NOT NULL
);
INSERT INTO "datasets" VALUES(1,'/data/rows.jsonl','rows','custom');
CREATE TABLE evaluations (  -- each time that the folder was evaluated into
    id INTEGER PRIMARY KEY,
    started TEXT NOT NULL,  -- ISO 8601, UTC
    versions TEXT NOT NULL  -- JSON: Python and libraries
);
INSERT INTO "evaluations" VALUES(1,'2027-01-02T08:11:02+00:00','{"tts-graph": "0.1.0", "torch": "2.14.1", "transformers": "5.27.1", "langgraph": "1.3.6", "pillow": "13.0.0", "math-verify": "0.9.0", "python": "3.11.7"}');
CREATE TABLE images (digest TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
INSERT INTO "images" VALUES('ff32f1c63e43c3a9cfbdcbbdb25b79621f265794c77087e7da4931c0c693a3bc',X'FFD8FFE000104A46494600010100000100010000FFDB004300080606070605080707070909080A0C140D0C0B0B0C1912130F141D1A1F1E1D1A1C1C20242E2720222C231C1C2837292C30313434341F27393D38323C2E333432FFDB0043010909090C0B0C180D0D1832211C213232323232323232323232323232323232323232323232323232323232323232323232323232323232323232323232323232FFC00011080008000803012200021101031101FFC4001F0000010501010101010100000000000000000102030405060708090A0BFFC400B5100002010303020403050504040000017D01020300041105122131410613516107227114328191A1082342B1C11552D1F02433627282090A161718191A25262728292A3435363738393A434445464748494A535455565758595A636465666768696A737475767778797A838485868788898A92939495969798999AA2A3A4A5A6A7A8A9AAB2B3B4B5B6B7B8B9BAC2C3C4C5C6C7C8C9CAD2D3D4D5D6D7D8D9DAE1E2E3E4E5E6E7E8E9EAF1F2F3F4F5F6F7F8F9FAFFC4001F0100030101010101010101010000000000000102030405060708090A0BFFC400B51100020102040403040705040400010277000102031104052131061241510761711322328108144291A1B1C109233352F0156272D10A162434E125F11718191A262728292A35363738393A434445464748494A535455565758595A636465666768696A737475767778797A82838485868788898A92939495969798999AA2A3A4A5A6A7A8A9AAB2B3B4B5B6B7B8B9BAC2C3C4C5C6C7C8C9CAD2D3D4D5D6D7D8D9DAE2E3E4E5E6E7E8E9EAF2F3F4F5F6F7F8F9FAFFDA000C03010002110311003F00E2E8A28AF993F713FFD9');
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
INSERT INTO "replies" VALUES('4841891304f42b5e890f0ecc71810c26',1024,0,1,'{"messages": [{"role": "user", "text": "Which colour?\nA. red\nB. blue\nThink step by step.\nAnswer with the option''s letter from the given choices inside <answer>...</answer> tags.", "images": ["ff32f1c63e43c3a9cfbdcbbdb25b79621f265794c77087e7da4931c0c693a3bc"]}], "prefill": "", "temperature": 0.0, "top_p": 1.0, "stop": [], "seed": 0, "identity": {"model": "scripted"}}',NULL,'Let me see.',0,22,3,X'04000000070000000B000000',X'5C410A21E8F8BABF5C410A21E8F8BABF5C410A21E8F8BABF',X'31893126D8D4EF3F31893126D8D4EF3F31893126D8D4EF3F');
INSERT INTO "replies" VALUES('c608a7fbb35d9189080a755d6be54b07',1024,0,1,'{"messages": [{"role": "user", "text": "Which colour?\nA. red\nB. blue\nThink step by step.\nAnswer with the option''s letter from the given choices inside <answer>...</answer> tags.", "images": ["ff32f1c63e43c3a9cfbdcbbdb25b79621f265794c77087e7da4931c0c693a3bc"]}, {"role": "assistant", "text": "Let me see.", "images": []}, {"role": "user", "text": "Answer only with the option''s letter from the given choices directly.", "images": []}], "prefill": "", "temperature": 0.0, "top_p": 1.0, "stop": [], "seed": 0, "identity": {"model": "scripted"}}',NULL,'A',0,36,1,X'01000000',X'5C410A21E8F8BABF',X'31893126D8D4EF3F');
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
INSERT INTO "results" VALUES(1,1,1,'A',1,'second_round',0.9,NULL,NULL,2,1,0,58,4,1.17788960001234954688e-02,NULL,'Let me see.');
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
INSERT INTO "rows" VALUES(1,'c7175df6a4131801840f60087f52e873','#1','Which colour?','["red", "blue"]','choice','A','[]','{}','["ff32f1c63e43c3a9cfbdcbbdb25b79621f265794c77087e7da4931c0c693a3bc"]',NULL);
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
INSERT INTO "variants" VALUES(1,'ac75ec61368155b5a68641e90807be41',1,1,1,'scripted','{"model": "scripted"}','{"seed": 0, "prefill": null, "version": "0.1.0"}',NULL,'cot','0381760bed09fc8f3ee23b092b8b15e2117ca9b730a3e86bb4e32241a25487db','Think step by step, then answer.','{}','[]',NULL,'{}','{"calls": 2000, "tokens": null, "seconds": null}');
COMMIT;
