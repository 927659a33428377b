-- One row for each attempt to land a changeset, and for each finding of `reconcile` that moved one.
-- The open rows are the queue (`waiting`) and the journal (`publishing`: written before the target is moved).
CREATE TABLE landings (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    changeset_id TEXT NOT NULL REFERENCES changesets (id),
    state TEXT NOT NULL,
    target TEXT NOT NULL,
    remote TEXT,
    status_before TEXT NOT NULL,
    callers JSON TEXT NOT NULL,
    protected_because TEXT,
    base TEXT,
    integration_commit TEXT,
    old_tip TEXT,
    new_tip TEXT,
    verification_id TEXT,
    reason TEXT,
    paths JSON TEXT NOT NULL,
    message TEXT,
    at TEXT NOT NULL
);
CREATE INDEX landings_by_changeset ON landings (changeset_id, seq);
CREATE INDEX landings_by_state ON landings (state, seq);
