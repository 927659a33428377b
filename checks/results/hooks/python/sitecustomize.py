"""Runs at the start of each Python process of a check, then runs the `sitecustomize` that it shadows.

This file must parse in every version of Python. The other files in this folder need 3.8.
"""

import os
import sys

_folder = os.path.dirname(__file__)
try:
    if sys.version_info >= (3, 8) and "FOREMERGE_PYTHON_RESULTS" in os.environ:
        __import__("_foremerge.imports")
finally:
    sys.path[:] = [entry for entry in sys.path if entry != _folder]

_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as error:
    if getattr(error, "name", "sitecustomize") != "sitecustomize":
        raise
finally:
    sys.modules.setdefault("sitecustomize", _this)
