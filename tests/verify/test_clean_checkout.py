"""`--clean`: HEAD is verified in the gate's own checkout, provisioned for each tree."""

from tests.support.doctoring import registry
from tests.support.repos import FAILED, VERIFIED, unverified


def test_only_the_commit_is_verified_and_accepted(agent):
    agent.write({"state.txt": "bad\n"})
    assert agent.verify("--clean").outcome == VERIFIED
    agent.commit()
    agent.write({"state.txt": "good\n"})
    assert agent.verify("--clean").outcome == FAILED
    assert agent.run("accept", "--clean").error["code"] == "CHECK_FAILED"
    agent.commit()
    assert agent.run("accept", "--clean").data["status"] == "ACCEPTED"


def test_installs_stay_copies_are_refreshed_and_stale_files_go(project, tmp_path):
    declared = f"""
        [dependencies.".venv"]
        setup = "echo >> {tmp_path}/installs; mkdir -p .venv; echo 1 > _version.py"
        [dependencies.".env"]
        copy = true
    """
    command = "test ! -e left.out; touch left.out; test -e _version.py; grep -q good .env"
    main = project(registry(command, declared), {".gitignore": ".env\n*.out\n_version.py\n"})
    main.write({".env": "good"})
    assert main.verify("--clean").outcome == VERIFIED
    main.commit({"a.txt": ""})
    assert main.verify("--clean").outcome == VERIFIED
    main.write({".env": "bad"})
    assert main.verify("--clean").outcome == FAILED
    assert (tmp_path / "installs").read_text() == "\n"


def test_what_a_setup_built_from_one_tree_is_never_reused_for_the_next(project):
    declared = """
        dependencies.node_modules.setup = "mkdir -p node_modules dist; cp a.txt dist/"
        dependencies.gen.setup = "mkdir gen; cp b.txt gen/b.py"
        dependencies."out/c" = { setup = "mkdir -p out/c; cp c.txt out/c/", inputs = ["c.txt"] }
    """
    checks = "".join(
        f'checks.{n}.command = "grep -q good {p}"\n'
        for n, p in zip("abc", ["dist/a.txt", "gen/b.py", "out/c/c.txt"], strict=True)
    )
    names = ["a.txt", "b.txt", "c.txt"]
    main = project(checks + declared, {".gitignore": "dist\ngen\nout\n", **dict.fromkeys(names, "good")})
    assert main.verify("--clean").outcome == VERIFIED
    main.commit(dict.fromkeys(names, "bad"))
    assert [check["status"] for check in main.verify("--clean").checks.values()] == ["failed"] * 3


def test_a_setup_that_fails_there_is_not_a_failure_of_the_work(project):
    reply = project(registry(["true"], '[dependencies.gen]\nsetup = "echo no network; false"')).verify("--clean")
    assert reply.outcome == unverified("not-ready")
    (finding,) = reply.data["findings"]
    assert finding["message"].endswith("\nno network")
