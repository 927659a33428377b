"""Bun, Yarn 4 and pnpm 12, installing from a registry that the test serves."""

import base64
import hashlib
import io
import json
import os
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support import tools
from tests.support.doctoring import diagnosed, fix, health, registry
from tests.support.repos import FAILED, VERIFIED
from tests.support.tools import sh

# `outer` always needs the first version of `answer`, so both versions are installed once the project moves on.
PACKAGES = {"answer": {"1.0.0": {}, "2.0.0": {}}, "outer": {"1.0.0": {"answer": "1.0.0"}}}


def publish(url):
    """Return the content of each path of the registry."""
    pages = {}
    for name, versions in PACKAGES.items():
        listed = {}
        for version, wants in versions.items():
            manifest, packed = {"name": name, "version": version, "dependencies": wants}, io.BytesIO()
            manifest["peerDependenciesMeta"] = {"peer": {"optional": True}}  # Yarn then makes virtual instances
            with tarfile.open(fileobj=packed, mode="w:gz") as archive:
                for file, text in {"package.json": json.dumps(manifest), "index.js": f"exports.v='{version}'"}.items():
                    entry = tarfile.TarInfo(f"package/{file}")
                    entry.size = len(text)
                    archive.addfile(entry, io.BytesIO(text.encode()))
            path = f"/{name}/-/{name}-{version}.tgz"
            pages[path] = packed.getvalue()
            integrity = "sha512-" + base64.b64encode(hashlib.sha512(pages[path]).digest()).decode()
            listed[version] = manifest | {"dist": {"tarball": url + path, "integrity": integrity}}
        times = dict.fromkeys(versions, "2020-01-01T00:00:00.000Z")
        page = {"name": name, "versions": listed, "dist-tags": {"latest": version}, "time": times}
        pages[f"/{name}"] = json.dumps(page).encode()
    return pages


@pytest.fixture
def served(home, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Length", str(len(pages.get(self.path, b""))))
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        pages = publish(url)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "YARN_NPM_REGISTRY_SERVER"):
            monkeypatch.setenv(name, url)
        (home / ".npmrc").write_text(f"registry={url}\n")
        monkeypatch.setenv("YARN_UNSAFE_HTTP_WHITELIST", "127.0.0.1")
        monkeypatch.setenv("YARN_ENABLE_TELEMETRY", "0")
        monkeypatch.setenv("YARN_ENABLE_IMMUTABLE_INSTALLS", "0")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield
        server.shutdown()


def use_version(monkeypatch, name):
    """Put a second version of a manager, such as `yarn4`, first on PATH."""
    tools.use(monkeypatch, "node", name)
    monkeypatch.setenv("PATH", f"{tools.TOOLS / name / 'bin'}{os.pathsep}{os.environ['PATH']}")


def manifest(**wants):
    return {"package.json": json.dumps({"name": "app", "dependencies": wants, "scripts": {"test": "node test.js"}})}


@pytest.mark.parametrize(
    ("tool", "manager", "files"),
    [
        ("bun", "bun", {}),
        ("bun", "bun", {"bunfig.toml": 'install.linker = "isolated"'}),
        ("bun", "bun", {"bunfig.toml": "install.saveTextLockfile = false"}),
        ("yarn4", "yarn", {}),
        ("pnpm12", "pnpm", {}),
    ],
    ids=["bun", "bun-isolated", "bun-binary-lockfile", "yarn-plug-n-play", "pnpm12"],
)
def test_an_install_that_the_lockfile_has_left_behind_is_stale(project, served, monkeypatch, tool, manager, files):
    use_version(monkeypatch, tool)
    files |= {"test.js": "require('assert').equal(require('answer').v, '1.0.0')"}
    files |= {
        ".gitignore": "node_modules\n.pnp.*\n.yarn\n",
        **manifest(answer="1.0.0", outer="1.0.0", alias="npm:outer@1.0.0"),
    }
    main = project(registry([manager, "run", "test"]), files)
    sh(main, f"{manager} install")
    main.commit()
    agent = main.worktree("agent")
    fix(agent)
    assert agent.verify().outcome == VERIFIED
    main.write(manifest(answer="2.0.0", outer="1.0.0", alias="npm:outer@1.0.0"))
    sh(main, f"{manager} install", CI="false")
    main.commit()
    agent.git("merge", "-q", "main")
    assert diagnosed(main) == []
    (finding,) = health(agent).findings
    assert finding.kind == "stale-dependency" and "answer" in finding.message
    fix(agent)
    assert agent.verify().outcome == FAILED


@pytest.mark.parametrize("wants", [{}, {"answer": "1.0.0"}])
def test_the_document_that_locks_pnpm_itself_is_not_compared(project, served, monkeypatch, wants):
    use_version(monkeypatch, "pnpm12")
    main = project(registry("pnpm test"), {".gitignore": "node_modules\n", **manifest(**wants)})
    sh(main, "pnpm install; mkdir -p node_modules/.pnpm; cp pnpm-lock.yaml node_modules/.pnpm/lock.yaml")
    own = "---\nlockfileVersion: '9.0'\n\npackages:\n\n  pnpm@12.0.0:\n    hasBin: true\n\n---\n"
    main.commit({"pnpm-lock.yaml": own + (main.root / "pnpm-lock.yaml").read_text()})
    assert diagnosed(main) == []
