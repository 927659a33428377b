"""Shell code that drops a command's exit status."""

import json

import pytest

from checks.commands.analysis import Files, analyze_command
from checks.doctor.pipes import _matters
from tests.support.repos import VERIFIED


def test_doctor_and_verify_name_the_pipe_and_do_not_block(project):
    files = {"suite.sh": "exit 1", "ci.sh": "sh suite.sh | tail -n 5\n"}
    main = project('[checks.test]\ncommand = "sh ci.sh"\n', files)
    verified = main.verify()
    assert verified.outcome == VERIFIED
    for reply in (verified, main.run("doctor")):
        [finding] = reply.findings("hidden-failure")
        assert (finding["path"], finding["blocking"]) == ("ci.sh", False)
        assert "pipe" in finding["message"] and "pipefail" in finding["fix"]
    main.commit({"foremerge.toml": '[checks.test]\ncommand = "sh ci.sh"\nreport = "junit.xml"\n'})
    assert not main.run("doctor").findings("hidden-failure")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("package.json", json.dumps({"scripts": {"test": "./suite | tee log"}}), ["pipe"]),
        ("package.json", json.dumps({"scripts": {"test": "./suite; true"}}), ["sequence"]),
        ("Makefile", "test:\n\t@-./suite\n\t-rm x\n", ["ignored"]),
        ("Makefile", ".SHELLFLAGS = -o pipefail -c\ntest:\n\t./suite | tail\n", []),
        ("ci.sh", "./suite || true", ["or"]),
        ("ci.sh", "./suite && echo ok || echo failed", ["or"]),
        ("ci.sh", "./suite\necho done", ["sequence"]),
        ("ci.sh", "set -euo pipefail\n./suite | tail\necho done", []),
        ("ci.sh", "./suite\ncode=$?\nrm x\nexit $code", []),
        ("ci.sh", "./suite || exit 1\nif ./suite; then echo ok; fi", []),
        ("ci.sh", "echo x | grep x\nfind . | xargs tool", []),
        ("ci.sh", "pip install pytest\n./suite", []),
    ],
)
def test_which_failures_are_hidden(path, text, expected):
    command = {"package.json": "npm test", "Makefile": "make test", "ci.sh": "bash ci.sh"}[path]
    found = analyze_command(command, ".", Files({path: text}.get, lambda name: []))
    assert [(each.source, each.how) for each in found.masked if _matters(each)] == [(path, how) for how in expected]
