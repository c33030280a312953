"""Runs each bench_*.py, or those named, in the sandbox that its SANDBOX list asks for."""

import importlib
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent

missed = []
for name in sys.argv[1:] or sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py")):
    module = f"tests.benchmarks.bench_{name}"
    command = [sys.executable, "-m", module]
    if services := importlib.import_module(module).SANDBOX:
        command = [HERE.parent / "sandbox/run", *services, "--", *command]
    print(f"\n== {name}", flush=True)
    if subprocess.run(command, check=False).returncode:
        missed.append(name)
sys.exit(f"Missed a target: {', '.join(missed)}" if missed else 0)
