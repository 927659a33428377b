CREATE TABLE approvals (
    seq INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    reason TEXT NOT NULL,
    tests JSON TEXT NOT NULL,
    landing_tests JSON TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX approvals_by_subject ON approvals (subject, seq);
