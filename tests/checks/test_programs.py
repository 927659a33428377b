"""A pass is not reused after a version manager has selected another version."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import tools
from tests.support.doctoring import registry
from tests.support.repos import FAILED, VERIFIED, Repo
from tests.support.tools import sh


@pytest.mark.parametrize("manager", ["rbenv", "pyenv"])
def test_a_shim_is_followed_wherever_its_manager_keeps_versions(project, tmp_path, monkeypatch, untraced, manager):
    if manager == "pyenv" and not shutil.which(manager):
        pytest.skip("Debian 12 has no package for pyenv")
    tools.use(monkeypatch, manager)
    root, variable = Repo(tmp_path / "kept elsewhere"), f"{manager.upper()}_ROOT"
    root.write({"versions/a/bin/suite": "#!/bin/sh\n", "versions/b/bin/suite": "#!/bin/sh\nexit 1\n"})
    sh(root, f"{manager} rehash && {manager} global a", **{variable: str(root.root)})
    monkeypatch.delenv(f"{manager.upper()}_VERSION", raising=False)
    monkeypatch.setenv("PATH", f"{root.root}/shims", prepend=os.pathsep)
    main = project(registry(["suite"]))
    assert main.verify().outcome == VERIFIED
    assert main.verify().checks["test"]["reused"]
    sh(root, f"{manager} global b", **{variable: str(root.root)})
    assert main.verify().outcome == FAILED


def test_a_node_that_links_to_an_unknown_manager_is_asked_what_it_runs(project, tmp_path, monkeypatch, untraced):
    tools.use(monkeypatch, "node")
    manager = Repo(tmp_path / "manager")
    selected = '#!/bin/sh\ntest "$1" = -p && echo "$0" || exit %d\n'
    manager.write({"bin/switch": f'#!/bin/sh\nexec $(cat {manager.root}/default) "$@"\n'})
    manager.write({"default": shutil.which("node"), "other": selected % 1})
    (manager.root / "bin/node").symlink_to("switch")
    monkeypatch.setenv("PATH", f"{manager.root}/bin", prepend=os.pathsep)
    main = project(registry(["node", "t.js"]), {"t.js": ""})
    assert main.verify().outcome == VERIFIED
    assert main.verify().checks["test"]["reused"]
    manager.write({"default": f"{manager.root}/other"})
    assert main.verify().outcome == FAILED


def test_two_threads_can_look_for_uv_at_once():
    code = """
import sysconfig, time
from concurrent.futures import ThreadPoolExecutor
from checks.programs import own_uv
initialise = sysconfig._init_posix
sysconfig._CONFIG_VARS, sysconfig._CONFIG_VARS_INITIALIZED = None, False
sysconfig._init_posix = lambda variables: (time.sleep(0.2), initialise(variables))
print(len(set(ThreadPoolExecutor(2).map(lambda _: own_uv(), range(2)))))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
