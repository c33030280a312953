"""This folder is on the sandbox's PYTHONPATH, so each Python process runs this file as it starts."""

import importlib.util
import os

# By path: the process may have a package named tests of its own.
_path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "loopback.py")
_spec = importlib.util.spec_from_file_location("sandbox_loopback", _path)
_loopback = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_loopback)
_loopback.confine()
