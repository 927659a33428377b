"""The files that a client writes by itself do not keep a task's worktree."""

import json

from tests.support.crew import cleaned, task


def test_opencodes_install_is_removed_unless_somebody_added_to_it(main):
    main.commit({".opencode/command/hello.md": "Say hello\n"})
    for name, more in (("plain", {}), ("edited", {"zod": "4"})):
        files = {
            ".gitignore": "node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore",
            "package.json": json.dumps({"dependencies": {"@opencode-ai/plugin": "1"} | more}),
            "package-lock.json": "{}",
            "node_modules/zod/index.js": "",
        }
        task(main, name, {f"{name}.txt": "new\n"}).write({f".opencode/{path}": text for path, text in files.items()})
        main.git("merge", "-q", "--no-edit", f"agent/{name}")
    results = cleaned(main)
    assert results["plain"] == "removed" != results["edited"]
