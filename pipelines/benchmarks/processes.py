"""Child processes, so that no measurement shares threads, memory or imports with another."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

PIPELINES_DIRECTORY = Path(__file__).resolve().parents[1]
THIS_CHECKOUT = PIPELINES_DIRECTORY.parent
# -P keeps the working directory off sys.path, where it would shadow the checkout in PYTHONPATH.
PYTHON_COMMAND = (sys.executable, "-P")
KERASSENT_COMMAND = (*PYTHON_COMMAND, "-m", "kerassent")


class ProcessCost(NamedTuple):
    seconds: float
    peak_gigabytes: float


def make_environment(checkout: Path) -> dict[str, str]:
    """Return the environment in which `import kerassent` loads the code in `checkout`."""
    return os.environ | {
        "PYTHONPATH": f"{checkout}{os.pathsep}{PIPELINES_DIRECTORY}",
        "PYTHONDONTWRITEBYTECODE": "",  # otherwise start-up times can include compilation
    }


def call_isolated(
    qualified_name: str,
    *arguments: Any,
    checkout: Path = THIS_CHECKOUT,
    python: str | Path = sys.executable,
) -> Any:
    """Call the function `module.function` of this package in a new process."""
    with tempfile.TemporaryDirectory() as directory:
        call_file = Path(directory, "call.pickle")
        call_file.write_bytes(pickle.dumps((qualified_name, arguments)))
        command = [python, "-P", "-m", "benchmarks", call_file]
        subprocess.run(command, env=make_environment(checkout), check=True)
        return pickle.loads(call_file.read_bytes())


def measure_process(*command: Any, checkout: Path = THIS_CHECKOUT) -> ProcessCost:
    """Run `command`, and return its wall time and its peak resident memory."""
    with tempfile.TemporaryFile("w+") as log:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.DEVNULL,
            stderr=log,
            env=make_environment(checkout),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{command} exited with {process.returncode}:\n{log.read()}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return ProcessCost(seconds, usage.ru_maxrss * bytes_per_unit / 1e9)
