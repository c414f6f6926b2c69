"""Usage: bundle.py WHEEL TOOLCHAIN FOLDER. Gives a wheel the libraries that it needs, and their notices.

auditwheel cannot: it takes the C++ runtime from the system, and conda-forge's gRPC needs a newer one than
manylinux has. So the programs get a folder of libraries with their own runtime, which Python never loads.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PLATFORM = "manylinux_2_28_x86_64"
# The newest versions of symbols that it promises.
NEWEST = {"GLIBC": [2, 28], "GLIBCXX": [3, 4, 24], "CXXABI": [1, 3, 11], "GCC": [7, 0, 0]}
# Their code is inside our own files.
COMPILED_IN = {"cli11", "nlohmann_json", "cuda-cudart-static_linux-64"}
# conda-forge's Boost.Iostreams names these 40 MB, and calls none of them.
NEVER_CALLED = ("libboost_random", "libboost_regex", "libicu")
MOST_BYTES = 60 << 20
# It takes the toolchain's place in the paths that are built into libraries. Only root can put a file there.
PREFIX = b"/usr/lib/sortwire/"


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def libraries_of(files: list[Path], toolchain: Path) -> set[Path]:
    named = map(Path, re.findall(r"=> (/.*) \(", run("ldd", *files)))
    found = (path for path in named if not path.name.startswith(NEVER_CALLED))
    return {toolchain / "lib" / path.name for path in found if path.resolve().is_relative_to(toolchain)}


def gather(files: list[Path], names: dict[Path, str], folder: Path) -> None:
    """Copies the libraries into the folder, under these names, and points them and the files at it."""
    folder.mkdir(exist_ok=True)
    copies = [Path(shutil.copy(library, folder / name)) for library, name in names.items()]
    for file in files + copies:
        run("x86_64-conda-linux-gnu-strip", file)
        if file in copies:
            run("patchelf", "--set-soname", file.name, file)
        for needed in run("patchelf", "--print-needed", file).split():
            if needed.startswith(NEVER_CALLED):
                run("patchelf", "--remove-needed", needed, file)
        for library, name in names.items():
            # Exceptions must go through the system's libgcc_s. Highway needs a newer one for half floats.
            if name != library.name and (library.name != "libgcc_s.so.1" or file.name.startswith("libhwy-")):
                run("patchelf", "--replace-needed", library.name, name, file)
        run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", file)
        check_needs(file, set(names.values()))


def forget_toolchain(file: Path, toolchain: Path) -> None:
    """OpenSSL's settings and gRPC's CAs would be read from there, where anyone may be able to write."""
    old = bytes(toolchain)
    file.write_bytes(file.read_bytes().replace(old, PREFIX.ljust(len(old), b"/")[: len(old)]))


def check_needs(file: Path, bundled: set[str]) -> None:
    headers = run("x86_64-conda-linux-gnu-objdump", "-p", file)
    for library, versions in re.findall(r"required from (\S+):((?:\n    .*)+)", headers):
        for family, number in [] if library in bundled else re.findall(r"([A-Z]+)_([\d.]+)$", versions, re.M):
            if list(map(int, number.split("."))) > NEWEST.get(family, []):
                sys.exit(
                    f"sortwire: {file.name} needs {family}_{number} of {library}, which {PLATFORM} lacks"
                )


def write_notices(libraries: set[Path], toolchain: Path, folder: Path) -> None:
    wanted = {str(library.resolve().relative_to(toolchain)) for library in libraries}
    lines = [
        "This wheel bundles code from these conda-forge packages. Their folders here have their terms.\n"
    ]
    folder.mkdir()
    for record in sorted((toolchain / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        if package["name"] in COMPILED_IN or wanted.intersection(package["files"]):
            lines.append(f"{package['name']} {package['version']}: {package['license']}")
            terms = folder / package["name"]
            if (source := Path(package["extracted_package_dir"], "info/licenses")).is_dir():
                shutil.copytree(source, terms)
            else:
                terms.mkdir()
                for file in package["files"]:
                    if file.startswith("share/licenses/"):
                        shutil.copy(toolchain / file, terms)
            if not any(terms.iterdir()):
                sys.exit(f"sortwire: {package['name']} has no licence text to bundle")
    (folder / "NOTICES.txt").write_text("\n".join(lines) + "\n")


def bundle(wheel: Path, toolchain: Path, folder: Path, work: Path) -> None:
    run("wheel", "unpack", "--dest", work / "tree", wheel)
    (tree,) = (work / "tree").iterdir()
    package = tree / "sortwire"
    programs = list(package.glob("programs/*/*"))
    libraries = libraries_of(programs, toolchain)
    gather(programs, {path: path.name for path in libraries}, package / "programs/lib")
    write_notices(libraries, toolchain, package / "notices")

    # These share a process with other packages' libraries, so they get names of their own. Two copies of
    # libstdc++ would corrupt each other, so that one is the system's.
    library = package / "lib/libsortwire.so.1"
    needed = (path for path in libraries_of([library], toolchain) if path.name != "libstdc++.so.6")
    gather([library], {path: path.name.replace(".so", "-sortwire.so") for path in needed}, library.parent)
    for file in [*package.glob("programs/*/*"), *package.glob("lib/*")]:
        forget_toolchain(file, toolchain)

    run("wheel", "pack", "--dest-dir", work, tree)
    done = work / run("wheel", "tags", "--platform-tag", PLATFORM, *work.glob("*.whl")).strip()
    if (size := done.stat().st_size) > MOST_BYTES:
        sys.exit(f"sortwire: the wheel has {size} bytes, and must stay under {MOST_BYTES}")
    folder.mkdir(exist_ok=True)
    print(shutil.copy(done, folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        wheel, toolchain, folder = (Path(argument).resolve() for argument in sys.argv[1:])
        bundle(wheel, toolchain, folder, Path(temporary))
