import shutil
import subprocess
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def build_project(source, components, build, folder):
    """Builds a CMake project against installed copies of the components. Returns its build folder."""
    shutil.copytree(source, folder / "source")
    for arguments in (
        *(["--install", build, "--component", component, "--prefix", "prefix"] for component in components),
        ["-S", "source", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder}/prefix"],
        ["--build", "build"],
    ):
        subprocess.run(["cmake", *arguments], cwd=folder, check=True)
    return folder / "build"


def build_example(component, build, folder):
    return build_project(EXAMPLES / component, [component], build, folder)
