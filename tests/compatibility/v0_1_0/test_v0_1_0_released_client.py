"""The release's own Python client, against today's server."""

import os
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
WHEEL = HERE / "sortwire-0.1.0-py3-none-any.whl"
# An editable install may have an import hook, which would come before PYTHONPATH.
PROGRAM = f"""
import importlib.machinery, sys
sys.meta_path.insert(0, importlib.machinery.PathFinder)
import pytest, sortwire
status = pytest.main(sys.argv[1:])
files = [module.__file__ for name, module in list(sys.modules.items()) if name.split(".")[0] == "sortwire"]
assert all(file.startswith({str(WHEEL)!r}) for file in files), files
sys.exit(status)
"""


def test_the_same_programs_pass_with_it(run, tmp_path):
    options = ["-q", "-c", os.devnull, "--rootdir", HERE, "--confcutdir", HERE, "-p", "no:cacheprovider"]
    programs = [HERE / "test_v0_1_0_python.py", HERE / "test_v0_1_0_rpc.py"]
    path = os.pathsep.join(filter(None, [str(WHEEL), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": path, "PYTEST_ADDOPTS": ""}
    run(sys.executable, "-c", PROGRAM, *options, *programs, variables=variables, cwd=tmp_path)
