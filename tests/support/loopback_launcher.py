"""Run `torchrun ...` or `accelerate ...` with the job's store on loopback. Both would listen on every interface."""

import os
import socket
import sys

from torch.distributed import TCPStore
from torch.distributed.elastic.rendezvous import static_tcp_rendezvous

from runkit.job import loopback_variables


def loopback_store(host, port, *arguments, **options):
    listener = socket.create_server(("127.0.0.1", port))
    return TCPStore(host, port, *arguments, master_listen_fd=listener.detach(), **options)


if __name__ == "__main__":
    static_tcp_rendezvous.TCPStore = loopback_store
    os.environ.update(loopback_variables())
    if sys.argv.pop(1) == "torchrun":
        from torch.distributed.run import main
    else:
        from accelerate.commands.launch import main
    main()
