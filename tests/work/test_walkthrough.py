"""Runs docs/walkthrough.md, and compares each command's output with the page."""

import re
import subprocess
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/walkthrough.md"


def test_walkthrough_output_matches_the_page(tmp_path):
    session = "".join(re.findall(r"(?s)```console\n(.*?)```", PAGE.read_text()))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", session)[1:]]
    script = "exec 2>&1\n" + "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
    outputs = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout.split("\0")
    for (command, shown), output in zip(steps, outputs[:-1], strict=True):
        output = re.sub(r"(?m)^test: (running|passed|waiting).*\n", "", output)  # progress, which a terminal redraws
        pattern = "".join(
            r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
            for line in shown.splitlines()
        )
        assert re.fullmatch(pattern, output), f"$ {command}\n{output}"
