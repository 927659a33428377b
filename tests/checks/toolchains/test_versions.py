"""A check that would run on another Node or Python than the project asks for is not ready."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from checks.files.memo import Reads
from checks.toolchains.pins import read_wanted, unmet
from tests.support import tools
from tests.support.doctoring import diagnosed, health, registry
from tests.support.repos import VERIFIED, Repo
from tests.support.tools import sh


def package(**keys):
    return {"package.json": json.dumps({"scripts": {"test": "node t.js"}, **keys})}


@pytest.mark.parametrize(
    ("files", "right", "wrong"),
    [
        ({".nvmrc": "v20\r\n"}, "20.1.0", "22.1.0"),
        ({".nvmrc": "# LTS\nlts/jod"}, "22.3.0", "20.1.0"),
        ({".node-version": "20.11.1"}, "20.12.0", "20.10.9"),
        ({".nvmrc": "lts/*", **package(engines={"node": "^18.2 || >= 22"})}, "18.3.0", "20.1.0"),
        ({".nvmrc": "20", **package(engines={"node": ">=20.9"})}, "20.9.0", "20.8.0"),
        ({".nvmrc": "20", **package(engines={"node": "18.x"})}, "20.9.0", "18.1.0"),
        (package(volta={"node": "22.1.0"}, engines={"node": "any"}), "22.1.0", "20.1.0"),
        ({".tool-versions": "ruby 3\nnodejs 18.1.0 20.1.0 # both"}, "20.1.0", "22.1.0"),
        ({".nvmrc": "18", "web/mise.toml": '[tools]\nnode = {version = "22"}'}, "22.1.0", "18.1.0"),
        ({".python-version": "3.12.4\n3.13"}, "3.12.1", "3.11.9"),
        ({".python-version": "cpython@3.13t"}, "3.13.0", "3.1.3"),
        ({".mise.toml": '[tools]\npython = ["3.12"]'}, "3.12.0", "3.13.0"),
        ({".python-version": "my-env", "pyproject.toml": '[project]\nrequires-python = ">=3.12"'}, "3.13.0", "3.11.7"),
    ],
)
def test_each_way_to_ask_for_a_version(tmp_path, files, right, wrong):
    Repo(tmp_path).write(files)
    language = "python" if right.startswith("3.") else "node"
    wanted = read_wanted(tmp_path, "web", language, Reads())
    assert unmet(wanted, language, right) is None
    assert unmet(wanted, language, wrong) in wanted


def test_a_wrong_node_is_not_ready_unless_the_check_selects_one(project, monkeypatch):
    tools.use(monkeypatch, "node", "npm")
    main = project(registry("npm test"), {**package(), "t.js": "", ".nvmrc": "99\n"})
    verification = main.verify().data
    assert (verification["verdict"], verification["reasons"]) == ("UNVERIFIED", ["not-ready"])
    assert verification["findings"][0]["fix"] == "Install Node 99 and put it first on PATH"
    main.commit({".nvmrc": subprocess.check_output(["node", "--version"], text=True)})
    assert main.verify().outcome == VERIFIED
    main.commit({".nvmrc": "99\n", "lib.sh": "", "foremerge.toml": registry('. "$DIR/lib.sh"; . ./.env; npm test')})
    assert ("wrong-version", ".nvmrc") in diagnosed(main)
    selecting = [". ~/.nvm/nvm.sh; npm test", "bash -lc 'nvm use; npm test'", 'eval "$(tool env)"; npm test']
    for command in (*selecting, f"{shutil.which('node')} t.js", "grep -q 9 .nvmrc"):
        main.commit({".nvmrc": "99\n", "foremerge.toml": registry(command)})
        assert ("wrong-version", ".nvmrc") not in diagnosed(main)


def test_a_virtualenv_of_a_wrong_python_is_replaced_only_if_path_has_the_right_one(project):
    setup = f'[dependencies.".venv"]\nsetup = "{sys.executable} -m venv --without-pip .venv"'
    files = {".gitignore": ".venv\n", ".python-version": "3.99"}
    main = project(registry("python -V", setup), files)
    (finding,) = health(main, fix=True).findings
    assert (finding.kind, finding.auto_fix) == ("wrong-version", None)
    assert finding.message.startswith(".python-version asks for Python 3.99, and .venv/bin/python is 3.")

    main.commit({".python-version": sh(main, "python3 -V").split()[1]})
    (main.root / ".venv/bin/python").unlink()
    main.write({".venv/bin/python": "#!/bin/sh\necho Python 3.6.0\n"})
    assert diagnosed(main) == [("wrong-version", ".python-version")]
    assert health(main, fix=True).findings == []
    assert (main.root / ".venv/bin/python").is_symlink()


def test_the_version_that_a_mise_shim_selects_counts(project, home, monkeypatch):
    tools.use(monkeypatch, "node", "mise")
    monkeypatch.setenv("MISE_OFFLINE", "1")
    other = Repo(home / "node-99")
    other.write({"bin/node": "#!/bin/sh\necho v99.1.0\n"})
    main = project(registry("node t.js"), {"t.js": ""})
    sh(main, f"mise link node@99.1.0 {other.root} && mise reshim")
    monkeypatch.setenv("PATH", f"{home}/.local/share/mise/shims:{os.environ['PATH']}")
    assert diagnosed(main) == []  # with no version selected, the shim runs the system's Node
    main.commit({".tool-versions": "nodejs 99.1.0\n"})
    assert diagnosed(main) == []
    main.commit({".tool-versions": "nodejs 98.1.0\n"})
    assert diagnosed(main) == [("wrong-version", ".tool-versions")]
    main.commit({".tool-versions": None, "mise.toml": '[tools]\nnode = "99.1.0"\n[env]\nA = "1"\n'})
    assert diagnosed(main) == [("untrusted-config", "mise.toml")]
    sh(main, "mise trust")
    assert diagnosed(main) == []
