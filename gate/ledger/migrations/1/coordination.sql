CREATE TABLE agents (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    model TEXT,
    capabilities JSON TEXT NOT NULL DEFAULT '[]',
    worktree TEXT,
    inferred INTEGER NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX agents_by_name ON agents (name, seq);
CREATE INDEX agents_by_worktree ON agents (worktree, seq);

CREATE TABLE intents (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent_id TEXT REFERENCES agents (id),
    task_id TEXT,
    task TEXT,
    summary TEXT NOT NULL,
    rationale TEXT,
    scopes JSON TEXT NOT NULL DEFAULT '[]',
    metadata JSON TEXT NOT NULL DEFAULT '{}',
    status TEXT NOT NULL,
    inferred INTEGER NOT NULL DEFAULT 0,
    adopted INTEGER NOT NULL DEFAULT 0,
    landed_commit TEXT, -- where its content is, if it was discarded for having landed some other way
    worktree TEXT,
    branch TEXT,
    target TEXT, -- the branch that the work is for, where that is not the trunk
    depends_on JSON TEXT NOT NULL DEFAULT '[]',
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE INDEX intents_by_branch ON intents (branch, seq);
CREATE INDEX intents_by_worktree ON intents (worktree, status);
CREATE INDEX intents_by_agent ON intents (agent_id, status);
CREATE INDEX intents_by_status ON intents (status, seq);

-- What the diff of an intent's newest changeset does.
CREATE TABLE observations (
    intent_id TEXT PRIMARY KEY REFERENCES intents (id),
    changeset_id TEXT NOT NULL,
    base TEXT NOT NULL,
    tip TEXT NOT NULL,
    record JSON TEXT NOT NULL,
    target_tip TEXT -- of the branch that the work is for, when it was last held against that
);

-- The search terms of live intents only, so that a search never wades through finished work.
CREATE TABLE terms (
    term TEXT NOT NULL,
    intent_seq INTEGER NOT NULL,
    weight INTEGER NOT NULL,
    PRIMARY KEY (term, intent_seq)
) WITHOUT ROWID;
CREATE INDEX terms_by_intent ON terms (intent_seq);

CREATE TABLE conflicts (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    identity TEXT NOT NULL UNIQUE, -- the kind and the two intents, in a fixed order
    kind TEXT NOT NULL,
    severity TEXT NOT NULL,
    score REAL NOT NULL,
    source_intent_id TEXT NOT NULL REFERENCES intents (id),
    target_intent_id TEXT REFERENCES intents (id),
    scope JSON TEXT,
    explanation TEXT NOT NULL,
    suggestion TEXT NOT NULL,
    evidence JSON TEXT NOT NULL,
    causes JSON TEXT NOT NULL, -- a resolution settles these, and no others
    status TEXT NOT NULL,
    previously_settled INTEGER NOT NULL DEFAULT 0,
    decision JSON TEXT,
    expires_at TEXT,
    detected_at TEXT NOT NULL
);
CREATE INDEX conflicts_by_source ON conflicts (source_intent_id, status);
CREATE INDEX conflicts_by_target ON conflicts (target_intent_id, status);
CREATE INDEX conflicts_by_status ON conflicts (status, severity, seq, expires_at);

CREATE TABLE detections (
    seq INTEGER PRIMARY KEY,
    conflict_id TEXT NOT NULL REFERENCES conflicts (id),
    severity TEXT NOT NULL,
    explanation TEXT NOT NULL,
    evidence JSON TEXT NOT NULL,
    detected_at TEXT NOT NULL
);
CREATE INDEX detections_by_conflict ON detections (conflict_id, seq);

-- A claim is deleted when it is released; the events keep its history.
CREATE TABLE claims (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    intent_id TEXT NOT NULL REFERENCES intents (id),
    scope JSON TEXT NOT NULL,
    stem TEXT NOT NULL,
    reason TEXT,
    created_at TEXT NOT NULL,
    expires_at TEXT NOT NULL
);
CREATE INDEX claims_by_intent ON claims (intent_id);
CREATE INDEX claims_by_stem ON claims (stem);
CREATE INDEX claims_by_expiry ON claims (expires_at);

CREATE TABLE assessments (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    agent_id TEXT NOT NULL REFERENCES agents (id),
    intent_id TEXT NOT NULL REFERENCES intents (id),
    related_intent_id TEXT NOT NULL REFERENCES intents (id),
    verdict TEXT NOT NULL,
    rationale TEXT NOT NULL,
    action TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX assessments_by_intent ON assessments (intent_id, seq);

CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    from_agent_id TEXT NOT NULL REFERENCES agents (id),
    from_name TEXT NOT NULL,
    to_agent_id TEXT NOT NULL REFERENCES agents (id),
    message TEXT NOT NULL,
    conflict_id TEXT,
    changeset_id TEXT,
    created_at TEXT NOT NULL,
    read_at TEXT
);
CREATE INDEX messages_by_recipient ON messages (to_agent_id, read_at, seq);
