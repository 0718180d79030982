"""Choose the address at which the processes of a job find each other. A job on one node uses only loopback."""

import ipaddress
import os
import socket
from dataclasses import dataclass

from launch.settings import DEFAULT_PORT, LaunchSettings
from runkit import job
from runkit.errors import UserError

_ANY_FREE_PORT = 0
_ALL_INTERFACES = ""


@dataclass(frozen=True)
class Rendezvous:
    """This node's rank, and the address of rank 0, which PyTorch calls MASTER_ADDR and MASTER_PORT."""

    node_rank: int
    host: str
    port: int
    # The socket that is bound to that address. Only node 0 has one.
    listener: socket.socket | None

    def environment(self) -> dict[str, str]:
        """Return the environment variables that give torch.distributed this address."""
        variables = {"MASTER_ADDR": self.host, "MASTER_PORT": str(self.port)}
        if _is_loopback(self.host):
            variables |= job.loopback_variables()
        return variables


def open_rendezvous(settings: LaunchSettings) -> Rendezvous:
    """Resolve the rendezvous address, and on node 0 start to listen on it."""
    node_rank = _resolve_node_rank(settings)
    is_multi_node = settings.nnodes > 1
    if is_multi_node and (node_rank < 0 or not settings.rendezvous):
        raise UserError("A job on several nodes needs --node-rank and --rendezvous HOST:PORT, where HOST is node 0.")
    host, port = _split_host_and_port(settings.rendezvous) if settings.rendezvous else ("127.0.0.1", _ANY_FREE_PORT)

    try:
        family, *_, socket_address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if node_rank > 0:
            return Rendezvous(node_rank, host, port, listener=None)
        ip_address = str(socket_address[0])
        # Many systems resolve their own host name to a loopback address, which the other nodes cannot reach.
        is_unreachable = is_multi_node and _is_loopback(ip_address) and not _is_loopback(host)
        bind_address = _ALL_INTERFACES if is_unreachable else ip_address
        listener = socket.create_server((bind_address, port), family=family, backlog=1024)
    except OSError as error:
        raise UserError(
            f"Cannot use {host}:{port} as the rendezvous address: {error.strerror}. --rendezvous must be an address "
            "of node 0, with a port that no other job is using."
        ) from error

    if host == "localhost":
        host = ip_address  # The name can resolve to IPv4 and to IPv6, and only this address is bound.
    bound_port = listener.getsockname()[1]
    return Rendezvous(node_rank, host, bound_port, listener)


def _resolve_node_rank(settings: LaunchSettings) -> int:
    """Return this node's rank, or -1 if neither the settings nor Slurm give it."""
    if settings.node_rank is not None:
        return settings.node_rank
    if settings.nnodes == 1:
        return 0
    return int(os.environ.get("SLURM_NODEID", -1))


def _split_host_and_port(address: str) -> tuple[str, int]:
    """Split HOST or HOST:PORT. An IPv6 host is written in brackets."""
    host, _, port = address.rpartition(":")
    if host and port.isdigit():
        return host.strip("[]"), int(port)
    return address.strip("[]"), DEFAULT_PORT


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
