"""An open-loop load: each request is sent at its planned time, however slow the replies to the others are."""

import random
import selectors
import socket
import threading
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from figures import BenchError

LONGEST_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class Stream:
    """Requests that arrive at random, and whose lengths have an exponential distribution."""

    target: str  # the length in milliseconds is appended, as to "/api/work?sleep="
    per_second: float
    mean_ms: float
    client: str = "127.0.0.1"


@dataclass(frozen=True, order=True)
class Request:
    at: float
    target: str
    client: str


def plan(streams: Sequence[Stream], seconds: float, seed: int) -> list[Request]:
    generator = random.Random(seed)
    requests = []
    for stream in streams:
        at = 0.0
        while (at := at + generator.expovariate(stream.per_second)) < seconds:
            length = generator.expovariate(1 / stream.mean_ms)
            requests.append(Request(at, f"{stream.target}{length:.3f}", stream.client))
    return sorted(requests)


def multiplied(requests: Sequence[Request], times: int) -> list[Request]:
    """That many times as fast, and that many times over, as `reeve rehearse --load` has it."""
    length = requests[-1].at - requests[0].at
    return [replace(each, at=(each.at + lap * length) / times) for lap in range(times) for each in requests]


def send(port: int, requests: Sequence[Request]) -> int:
    """Returns the number of refusals, when every request has its reply."""
    idle: dict[str, deque[socket.socket]] = defaultdict(deque)
    statuses: list[bytes] = []
    with selectors.DefaultSelector() as connections:

        def read_replies() -> None:
            while len(statuses) < len(requests) and (ready := connections.select(LONGEST_SILENCE_SECONDS)):
                for key, _ in ready:
                    connection, client = key.data
                    statuses.append(connection.recv(65536)[9:12])  # a short reply comes in one piece
                    idle[client].append(connection)

        reader = threading.Thread(target=read_replies, daemon=True)
        reader.start()
        start = time.monotonic()
        for request in requests:
            time.sleep(max(start + request.at - time.monotonic(), 0))
            if not idle[request.client]:
                opened = socket.create_connection(("127.0.0.1", port), source_address=(request.client, 0))
                connections.register(opened, selectors.EVENT_READ, (opened, request.client))
                idle[request.client].append(opened)
            idle[request.client].pop().sendall(f"GET {request.target} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
        reader.join()
        for key in connections.get_map().values():
            key.data[0].close()
    if len(statuses) != len(requests) or not set(statuses) <= {b"200", b"503"}:
        raise BenchError(f"{len(requests)} requests got {len(statuses)} replies, with the statuses {set(statuses)}")
    return statuses.count(b"503")
