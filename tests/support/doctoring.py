"""Helpers that run the doctor, and a small Python project that installs with no download."""

import json
import zipfile

from gate.doctor.doctor import doctor
from gate.workspace import Workspace

RUNNER = """\
import runpy

def main():
    runpy.run_path("tests/check.py")
"""

# A build backend in the project's own tree: an editable install is a .pth file, and any other is a copy of src/.
BACKEND = """\
import pathlib, tomllib, zipfile

def build(folder, files):
    needs = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]["dependencies"]
    metadata = "Metadata-Version: 2.1\\nName: app\\nVersion: 1\\n" + "".join(f"Requires-Dist: {n}\\n" for n in needs)
    files["app-1.dist-info/METADATA"] = metadata
    files["app-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files["app-1.dist-info/RECORD"] = "".join(f"{name},,\\n" for name in [*files, "app-1.dist-info/RECORD"])
    with zipfile.ZipFile(f"{folder}/app-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "app-1-py3-none-any.whl"

def build_wheel(folder, config_settings=None, metadata_directory=None):
    return build(folder, {str(p.relative_to("src")): p.read_text() for p in pathlib.Path("src").rglob("*.py")})

def build_editable(folder, config_settings=None, metadata_directory=None):
    return build(folder, {"app.pth": str(pathlib.Path("src").resolve())})
"""
IN_TREE = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
GOOD, BROKEN = {"src/app/__init__.py": "ANSWER = 42\n"}, {"src/app/__init__.py": "ANSWER = 0\n"}


def pyproject(*dependencies, build=IN_TREE):
    listed = json.dumps(["runner", *dependencies])
    return f'[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = {listed}\n{build}'


APP = {
    **GOOD,
    "pyproject.toml": pyproject(),
    "backend.py": BACKEND,
    "tests/check.py": "import app\nassert app.ANSWER == 42\n",
    ".gitignore": ".venv\n__pycache__/\n",
}


def registry(command, more=""):
    return f"[checks.test]\ncommand = {json.dumps(command)}\n{more}"


def write_wheel(folder, name, version, source="", script=False):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        **({f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n"} if script else {}),
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def health(repo, **options):
    with Workspace(repo.root) as workspace:
        return doctor(workspace, **options)


def diagnosed(repo, **options):
    """Run the doctor in this process, and return the kind and path of each finding."""
    return sorted({(finding.kind, finding.path) for finding in health(repo, **options).findings})


def fix(repo):
    """Run `doctor --fix`, and assert that it leaves no finding and nothing uncommitted."""
    assert health(repo, fix=True).findings == []
    assert repo.git("status", "--porcelain") == ""
