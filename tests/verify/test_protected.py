"""A candidate cannot change what its checks run."""

import json

import pytest

from tests.support.repos import FAILED, VERIFIED, unverified

PROTECTED = unverified("protected-path")
ALWAYS_PASSES = '[checks.test]\ncommand = ["true"]\n'
ALLOW = ("--allow-protected", "--override-reason", "a new test runner")


@pytest.mark.parametrize("registry", [ALWAYS_PASSES, 'policy = "advisory"\n', "not toml", None])
def test_the_trunks_registry_runs_whatever_the_candidate_made_of_it(agent, registry):
    agent.commit({"foremerge.toml": registry})
    assert agent.verify().outcome == PROTECTED
    agent.commit({"state.txt": "bad\n"})
    assert agent.verify().outcome == FAILED


@pytest.mark.parametrize("policy", ["strict", "advisory"])
def test_a_gutted_script_is_refused_under_either_policy(project, policy):
    main = project(f'policy = "{policy}"\n[checks.test]\ncommand = ["./ci.sh"]\n', {"ci.sh": "#!/bin/sh\nexit 1\n"})
    refused = main.worktree("agent", {"ci.sh": "#!/bin/sh\nexit 0\n"}).run("accept", text=True)
    assert refused.code == 3
    assert "ci.sh is protected" in refused.stdout
    assert "--allow" not in refused.stdout + refused.stderr


@pytest.mark.parametrize(
    ("command", "files", "edit"),
    [
        ("sh ci.sh", {"ci.sh": "true"}, "ci.sh"),
        ("cd tools && bash -e ./check.sh", {"tools/check.sh": "true"}, "tools/check.sh"),
        ("sh ci.sh", {"ci.sh": ". lib/common.sh", "lib/common.sh": "true"}, "lib/common.sh"),
        ("make test", {"Makefile": "test:\n\t@true\n"}, "Makefile"),
        ("make", {"Makefile": "all:\n\t@sh run.sh\n", "run.sh": "true"}, "run.sh"),
        ("make", {"Makefile": "all:\n\t@true\n"}, "GNUmakefile"),
        ("make", {"Makefile": "all:\n\t@true\n-include mk/*\n"}, "mk/new.makefile"),
    ],
)
def test_whatever_a_check_runs_is_protected(project, command, files, edit):
    agent = project(f'[checks.test]\ncommand = "{command}"\n', files).worktree("agent")
    agent.commit({edit: "test:\n\t@echo\n" if "akefile" in edit else "exit 0\n"})
    reply = agent.verify()
    assert reply.outcome == PROTECTED
    assert [finding["path"] for finding in reply.findings("protected-path")] == [edit]


def test_the_target_of_a_linked_script_and_the_declared_patterns(project):
    main = project('protected = [".github/"]\n[checks.test]\ncommand = ["sh", "ci.sh"]\n', {"real/ci": "true"})
    (main.root / "ci.sh").symlink_to("real/ci")
    main.commit()
    reply = main.worktree("agent", {"real/ci": "exit 0", ".github/workflows/ci.yml": "x", "free.txt": ""}).verify()
    assert [each["path"] for each in reply.findings("protected-path")] == [".github/workflows/ci.yml", "real/ci"]


def test_only_the_package_scripts_that_a_check_runs(project):
    def package(**changes):
        return {"package.json": json.dumps({"scripts": {"test": "npm run unit", "unit": "true", "x": "y"} | changes})}

    agent = project('[checks.test]\ncommand = "true || npm test"\n', package()).worktree("agent")
    for changes, flagged in [({"x": "z"}, False), ({"unit": ":"}, True), ({"pretest": "rm -r test"}, True)]:
        agent.commit(package(**changes))
        assert bool(agent.verify().findings("protected-path")) == flagged, changes
    agent.commit(package() | {".npmrc": "script-shell=true\n"})
    assert [each["path"] for each in agent.verify().findings("protected-path")] == [".npmrc"]


def test_the_trunks_new_checks_run_on_an_older_branch(main, agent):
    main.commit({"foremerge.toml": '[checks.newer]\ncommand = ["test", "-f", "feature.txt"]\n'})
    reply = agent.verify()
    assert reply.outcome == VERIFIED
    assert (list(reply.checks), reply.data["trunk_commit"]) == (["newer"], main.head)
    assert agent.run("checks", "list").data["differs_on_disk"]

    agent.git("checkout", "main", "--", "foremerge.toml")
    agent.commit()
    assert agent.verify().outcome == VERIFIED, "taking over the trunk's own version changes nothing"


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        ({"pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["t"]\naddopts = "--collect-only"\n'}, PROTECTED),
        ({"pyproject.toml": '[tool.pytest]\ntestpaths = ["none"]\n'}, PROTECTED),
        ({"pytest.ini": ""}, PROTECTED),
        ({"setup.cfg": "[tool:pytest]\naddopts = -k nothing\n"}, PROTECTED),
        ({"pyproject.toml": '[project]\nname = "x"\n[tool.pytest.ini_options]\ntestpaths = ["t"]\n'}, VERIFIED),
        ({"t/fixture/pytest.ini": "[pytest]\naddopts = -x\n"}, VERIFIED),
    ],
)
def test_pytests_selection_is_protected_and_the_rest_of_the_file_is_not(project, edit, outcome):
    main = project(ALWAYS_PASSES, {"pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["t"]\n'})
    assert main.worktree("agent", edit).verify().outcome == outcome


def test_a_person_replaces_the_test_runner(agent):
    agent.commit({"foremerge.toml": '[checks.better]\ncommand = ["true"]\n', "state.txt": None})
    assert agent.verify("--allow-protected").code == 2

    reply = agent.verify(*ALLOW)
    assert reply.outcome == (0, "UNVERIFIED", "protected-path")
    assert (list(reply.checks), reply.data["override_reason"]) == (["better"], "a new test runner")
    accepted = agent.run("accept", *ALLOW).data
    assert (accepted["acceptance_verification"], accepted["acceptance_reason"]) == ("UNVERIFIED", "protected-path")
    assert accepted["override"]["flags"] == ["allow_protected"]

    agent.commit({"foremerge.toml": '[checks.better]\ncommand = ["false"]\n'})
    assert agent.run("accept", *ALLOW).code == 1


def test_a_person_repairs_a_malformed_registry(project):
    agent = project("[checks.test\n").worktree("agent", {"foremerge.toml": ALWAYS_PASSES})
    assert agent.verify().error["code"] == "INVALID_REGISTRY"
    assert agent.run("accept", *ALLOW).data["status"] == "ACCEPTED"


def test_a_registry_that_is_not_on_the_trunk_is_tried_but_verifies_nothing(project):
    agent = project().worktree("agent", {"foremerge.toml": 'policy = "advisory"\n' + ALWAYS_PASSES})
    reply = agent.verify()
    assert reply.outcome == unverified("registry-uncommitted")
    assert (reply.checks["test"]["status"], reply.data["policy"]) == ("passed", "strict")
    assert agent.run("accept").code == 3


def test_a_folder_named_like_a_make_target_does_not_turn_the_check_off(project):
    main = project('[checks.test]\ncommand = ["make", "test"]\n', {"Makefile": "test:\n\tfalse\n"})
    reply = main.worktree("agent", {"test/new.txt": ""}).verify()
    assert reply.outcome == unverified("not-ready")
    assert ".PHONY: test" in reply.findings("repository")[0]["fix"]


def test_a_runners_command_is_protected_and_its_dependencies_are_not(project):
    tox = "[testenv]\ndeps = {}\ncommands = {}\n"
    files = {"tox.ini": tox.format("pytest", "sh suite.sh"), "suite.sh": "true"}
    agent = project('[checks.test]\ncommand = "true || tox"\n', files).worktree("agent")
    agent.commit({"tox.ini": tox.format("pytest-cov", "sh suite.sh")})
    assert not agent.verify().findings("protected-path")
    agent.commit({"tox.ini": tox.format("pytest", "python -V"), "suite.sh": ":"})
    assert [each["path"] for each in agent.verify().findings("protected-path")] == ["suite.sh", "tox.ini"]


def test_a_workspace_may_gain_a_package_but_not_drop_one(project):
    package = json.dumps({"scripts": {"test": "sh run.sh"}})
    files = {"pnpm-workspace.yaml": "packages: [a, b]", "a/package.json": package, "b/package.json": package}
    agent = project('[checks.test]\ncommand = "true || pnpm -r test"\n', files).worktree("agent")
    agent.commit({"pnpm-workspace.yaml": "packages: [a, b, c]", "c/package.json": package, "c/run.sh": "true"})
    assert not agent.verify().findings("protected-path")
    agent.commit({"pnpm-workspace.yaml": "packages: [b, c]", "b/package.json": "{}"})
    paths = {each["path"] for each in agent.verify().findings("protected-path")}
    assert paths == {"pnpm-workspace.yaml", "b/package.json"}


def test_scripts_behind_pushd_and_stdin_are_protected_and_a_new_test_file_is_not(project):
    command = "pushd web && popd && ./ci.sh && sh < more.sh"
    loop = '#!/bin/sh\nset -e\nfor t in tests/*.sh; do sh "$t"; done\n'
    files = {"web/x": "", "ci.sh": loop, "more.sh": "true", "tests/a.sh": "true"}
    main = project(f'[checks.test]\ncommand = ["bash", "-c", "{command}"]\n', files)
    agent = main.worktree("agent", {"tests/b.sh": "true"})
    assert agent.verify().outcome == VERIFIED
    agent.commit({"ci.sh": "#!/bin/sh\n", "more.sh": ":"})
    assert [each["path"] for each in agent.verify().findings("protected-path")] == ["ci.sh", "more.sh"]


@pytest.mark.parametrize("recipe", ["sh tests/t.sh", "for t in tests/*.sh; do sh $$t || exit 1; done"])
def test_a_shell_product_that_tests_examine_is_editable_and_what_runs_or_asserts_is_not(project, recipe):
    test = 'set -e\n. ./lib/asserts.sh\nsh more.sh\n[ "$(sh calc.sh)" = 5 ]\n[ "$(sh both.sh)" = "" ]\n'
    test += 'LOG=./log.sh\n. "$LOG"\nsh copy.sh a b\n'
    gate = dict.fromkeys(["both.sh", "lib/asserts.sh", "more.sh", "log.sh"], "true")
    files = {"Makefile": f"test:\n\tsh both.sh\n\tsh -n calc.sh\n\t{recipe}\n", "tests/t.sh": test}
    files |= {"calc.sh": "sh five.sh", "copy.sh": "true"}
    main = project('[checks.test]\ncommand = "make test"\n', files | gate | {"five.sh": "echo 5"})
    agent = main.worktree("agent", {"calc.sh": "sh ./five.sh", "five.sh": "echo $((2 + 3))", "copy.sh": ":"})
    assert agent.verify().outcome == VERIFIED
    agent.commit(dict.fromkeys(gate, ":"))
    reply = agent.verify()
    is_seen = recipe.startswith("sh") or reply.data["checks"][0]["traced"]
    assert {each["path"] for each in reply.findings("protected-path")} == (set(gate) if is_seen else {"both.sh"})


def test_a_shell_test_that_a_check_names_may_only_gain_lines_at_its_end(project):
    test = "set -e\ngrep -q good state\n"
    main = project('[checks.test]\ncommand = "sh tests/test_a.sh"\n', {"tests/test_a.sh": test, "state": "good"})
    agent = main.worktree("agent", {"tests/test_a.sh": test + "test -s state\n"})
    assert agent.verify().outcome == VERIFIED
    agent.commit({"tests/test_a.sh": "exit 0\n" + test})
    assert agent.verify().outcome == PROTECTED
