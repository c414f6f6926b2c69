"""The obvious service: Python grpcio in front of torch.argsort.

It prints its address, and ends with its standard input.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import torch
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


def argsort(request: BytesValue, _context: object) -> BytesValue:
    keys = torch.from_numpy(np.frombuffer(request.value, np.float32).copy())
    return BytesValue(value=torch.argsort(keys.cuda(), stable=True).int().cpu().numpy().tobytes())


def call(channel: grpc.Channel, keys: NDArray[np.float32]) -> NDArray[np.int32]:
    method = channel.unary_unary("/Torch/Argsort", BytesValue.SerializeToString, BytesValue.FromString)
    return np.frombuffer(method(BytesValue(value=keys.tobytes())).value, np.int32)


def main() -> None:
    handler = grpc.unary_unary_rpc_method_handler(
        argsort, BytesValue.FromString, BytesValue.SerializeToString
    )
    handlers = [grpc.method_handlers_generic_handler("Torch", {"Argsort": handler})]
    server = grpc.server(ThreadPoolExecutor(), handlers, options=OPTIONS)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    sys.stdin.read()
    server.stop(0)


if __name__ == "__main__":
    main()
