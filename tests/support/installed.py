import shutil
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def build_example(component, build, folder):
    """Builds a component's example against an installed copy. Returns its build folder."""
    shutil.copytree(EXAMPLES / component, folder / "source")
    for arguments in (
        ["--install", build, "--component", component, "--prefix", "prefix"],
        ["-S", "source", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder}/prefix"],
        ["--build", "build"],
    ):
        subprocess.run(["cmake", *arguments], cwd=folder, check=True)
    return folder / "build"
