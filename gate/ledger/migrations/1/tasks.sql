-- One row for each worktree that `task` made. The worktree's own Git folder holds the row's id.
CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    worktree TEXT NOT NULL,
    branch TEXT NOT NULL,
    parent TEXT NOT NULL,
    start TEXT NOT NULL,
    prompt TEXT,
    client TEXT,
    argv JSON TEXT NOT NULL,
    copies JSON TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX tasks_by_state ON tasks (state, seq);
