-- One row for each worktree that `task` made. The worktree's own Git folder holds the row's id.
CREATE TABLE tasks (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    worktree TEXT NOT NULL,
    branch TEXT NOT NULL,
    parent TEXT NOT NULL,
    prompt TEXT,
    client TEXT,
    argv JSON TEXT NOT NULL,
    copies JSON TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE INDEX tasks_by_state ON tasks (state, seq);

-- Once a task's first intent has landed, `verify` or the agent opens another there, knowing nothing of tasks.
-- Left with no target, it would take the work to the trunk, and the parent's own commits with it.
CREATE TRIGGER intents_opened_in_tasks AFTER INSERT ON intents WHEN NEW.target IS NULL BEGIN
    UPDATE intents SET target = NULL WHERE seq = NEW.seq; -- which sets off the next
END;
CREATE TRIGGER intents_placed_in_tasks AFTER UPDATE OF worktree, branch, target ON intents WHEN NEW.target IS NULL BEGIN
    UPDATE intents SET target = tasks.parent FROM tasks
    WHERE intents.seq = NEW.seq AND state = 'open' AND (tasks.branch = NEW.branch OR tasks.worktree = NEW.worktree);
END;
