"""The child process of `call_isolated`: `python -m benchmarks CALL_FILE`."""

import importlib
import pickle
import sys
from pathlib import Path

call_file = Path(sys.argv[1])
qualified_name, arguments = pickle.loads(call_file.read_bytes())
module_name, function_name = qualified_name.split(".")
function = getattr(importlib.import_module(f"benchmarks.{module_name}"), function_name)
call_file.write_bytes(pickle.dumps(function(*arguments)))
