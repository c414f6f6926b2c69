"""Generates the package sortwire.v1 from the .proto files, which an sdist carries in its place."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateStubs(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        protos = root / "proto" if (root / "proto").is_dir() else root.parent.parent / "proto"
        sources = sorted(protos.glob("sortwire/v1/*.proto"))
        if not sources:
            raise FileNotFoundError(f"{protos} has no .proto files; build from a whole checkout or an sdist")
        if self.target_name == "sdist":
            build_data["force_include"] |= {str(s): f"proto/{s.relative_to(protos)}" for s in sources}
            return

        stubs = root / "sortwire/v1"
        subprocess.run([sys.executable, root / "generate_stubs.py", protos, root], check=True)

        # Stubs refuse a runtime older than their generator, which is newer on a newer Python.
        for package, stub, pattern in (
            ("protobuf", "data_pb2.py", r"Protobuf Python Version: (\S+)"),
            ("grpcio", "service_pb2_grpc.py", r"GRPC_GENERATED_VERSION = '(\S+)'"),
        ):
            generators = re.findall(pattern, (stubs / stub).read_text())
            if (runtime := f"{package}>={generators[0]}") not in self.metadata.core.dependencies:
                build_data["dependencies"].append(runtime)
