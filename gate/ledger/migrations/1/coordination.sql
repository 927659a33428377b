CREATE TABLE intents (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    summary TEXT NOT NULL,
    status TEXT NOT NULL,
    worktree TEXT,
    branch TEXT,
    target TEXT, -- the branch that the work is for, where that is not the trunk
    depends_on JSON TEXT NOT NULL DEFAULT '[]',
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE INDEX intents_by_branch ON intents (branch, seq);
CREATE INDEX intents_by_worktree ON intents (worktree, seq);
