"""Which files in a declared dependency are part of the cache key."""

from tests.support.doctoring import registry
from tests.support.repos import FAILED, VERIFIED

LOOKALIKES = [
    ".gitlab-ci.yml",
    ".github/workflows/ci.yml",
    ".gitignore",
    "__pycache__.txt",
    "bin/activate",
    "node_modules/.cache-rules",
    "a.dist-info/RECORDS",
    "devenv/.lock",
]


def test_an_edit_to_a_file_named_like_a_skipped_one_prevents_reuse(project):
    main = project(registry("! grep -rq broken gen", "[dependencies.gen]\n"), {".gitignore": "/gen\n"})
    main.write({f"gen/{name}": "good\n" for name in LOOKALIKES})
    assert main.verify().outcome == VERIFIED
    for name in LOOKALIKES:
        main.write({f"gen/{name}": "broken\n"})
        assert main.verify().outcome == FAILED, name
        main.write({f"gen/{name}": "good\n"})


def test_a_cache_inside_a_dependency_does_not_prevent_reuse(project):
    main = project(registry(["true"], "[dependencies.gen]\n"), {".gitignore": "/gen\n"})
    main.write({"gen/data": "good\n"})
    main.verify()
    main.write({"gen/__pycache__/a.pyc": "", "gen/node_modules/.cache/a": ""})
    assert main.verify().data["checks"][0]["reused"]


def test_an_install_that_records_its_checkout_as_a_url_matches_in_another_worktree(project, tmp_path):
    main = project(registry(["true"], "[dependencies.gen]\n"), {".gitignore": "/gen\n"})
    agent = main.worktree("agent", path=tmp_path / "my work+1")
    for repo in (main, agent):
        repo.write({"gen/direct_url.json": repo.root.as_uri()})
    main.verify()
    assert agent.verify().data["checks"][0]["reused"]
