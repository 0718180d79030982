"""Where a job's processes meet. A job on one node stays on loopback."""

import ipaddress
import os
import socket
from dataclasses import dataclass

from launch.settings import DEFAULT_PORT, LaunchSettings
from runkit.errors import UserError


@dataclass(frozen=True)
class Rendezvous:
    node_rank: int
    host: str
    port: int
    # Bound on node 0 alone.
    listener: socket.socket | None

    def environment(self) -> dict[str, str]:
        variables = {"MASTER_ADDR": self.host, "MASTER_PORT": str(self.port)}
        if _means_loopback(self.host):
            loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
            variables |= {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
        return variables


def open_rendezvous(settings: LaunchSettings) -> Rendezvous:
    node_rank = settings.node_rank
    if node_rank is None:
        node_rank = int(os.environ.get("SLURM_NODEID", -1)) if settings.nnodes > 1 else 0
    if settings.nnodes > 1 and (node_rank < 0 or not settings.rendezvous):
        raise UserError("A job on several nodes needs --node-rank and --rendezvous HOST:PORT, where HOST is node 0.")
    host, port = _split(settings.rendezvous) if settings.rendezvous else ("127.0.0.1", 0)
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if node_rank > 0:
            return Rendezvous(node_rank, host, port, None)
        # Many systems map their own name to a loopback address, where the other nodes could not reach them.
        is_hidden = _means_loopback(str(address[0])) and not _means_loopback(host) and settings.nnodes > 1
        listener = socket.create_server(("" if is_hidden else str(address[0]), port), family=family, backlog=1024)
    except OSError as error:
        raise UserError(
            f"The job cannot meet at {host}:{port}: {error.strerror}. --rendezvous must be node 0's own address, "
            "with a port that no other job is using."
        ) from error
    return Rendezvous(0, str(address[0]) if host == "localhost" else host, listener.getsockname()[1], listener)


def _split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return (host.strip("[]"), int(port)) if host and port.isdigit() else (address.strip("[]"), DEFAULT_PORT)


def _means_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
