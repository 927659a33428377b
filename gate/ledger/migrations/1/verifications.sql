-- A row is written as `interrupted` before any check starts and completed once, so a killed runner leaves the truth.
CREATE TABLE verifications (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    verdict TEXT NOT NULL,
    intent_id TEXT,
    changeset_id TEXT,
    worktree TEXT NOT NULL,
    finished INTEGER NOT NULL,
    record JSON TEXT NOT NULL
);
CREATE INDEX verifications_by_intent ON verifications (intent_id, seq);
CREATE INDEX verifications_by_changeset ON verifications (changeset_id, seq);
CREATE INDEX verifications_by_verdict ON verifications (verdict, seq);
CREATE INDEX verifications_by_worktree ON verifications (worktree, seq);

-- Each time that a check really ran to an end. `key` is NULL where the run proves nothing about any content.
CREATE TABLE check_runs (
    seq INTEGER PRIMARY KEY,
    verification_id TEXT NOT NULL,
    name TEXT NOT NULL,
    key TEXT,
    key_parts JSON TEXT NOT NULL,
    undeclared JSON TEXT NOT NULL,
    passed INTEGER NOT NULL,
    clean INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    log TEXT,
    worktree TEXT NOT NULL,
    at TEXT NOT NULL
);
CREATE INDEX check_runs_by_key ON check_runs (key, passed, seq);
CREATE INDEX check_runs_by_name ON check_runs (name, seq);
CREATE INDEX check_runs_by_worktree ON check_runs (worktree, name, seq);
