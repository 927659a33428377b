-- The cache key without the project's files. NULL if the run was not traced, and empty once a failure has cancelled it.
ALTER TABLE check_runs ADD COLUMN trace_key TEXT;
CREATE INDEX check_runs_by_trace_key ON check_runs (trace_key, seq);
