CREATE TABLE changesets (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    intent_id TEXT NOT NULL REFERENCES intents (id),
    status TEXT NOT NULL,
    summary TEXT NOT NULL,
    git_ref TEXT NOT NULL,
    base_ref TEXT,
    fingerprint TEXT NOT NULL,
    branch TEXT,
    worktree TEXT NOT NULL,
    files JSON TEXT NOT NULL,
    agent_id TEXT,
    task_id TEXT,
    symbols JSON TEXT NOT NULL DEFAULT '[]',
    contracts JSON TEXT NOT NULL DEFAULT '[]',
    dependencies JSON TEXT NOT NULL DEFAULT '[]',
    tests JSON TEXT NOT NULL DEFAULT '[]',
    decisions JSON TEXT NOT NULL DEFAULT '[]',
    provenance JSON TEXT NOT NULL DEFAULT '{}',
    supersedes_changeset_id TEXT,
    accepted_commit TEXT,
    acceptance_verification TEXT,
    acceptance_reason TEXT,
    verification_id TEXT,
    override JSON TEXT,
    integration_commit TEXT,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
CREATE UNIQUE INDEX changesets_by_intent ON changesets (intent_id, git_ref);
CREATE INDEX changesets_by_commit ON changesets (git_ref);
CREATE INDEX changesets_by_status ON changesets (status, seq);
