"""One adapter for each test runner. `checks.results.report.Adapter` says what a module here provides."""
