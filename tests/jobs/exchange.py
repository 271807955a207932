"""exchange.py LIBRARY RANK SLOW_RANK ADDRESS... is one rank of an all-to-all over TCP."""

import ctypes
import os
import select
import socket
import sys
import time

PORT, WORK = 7000, 0.08


def call(address, rank):
    while True:
        try:
            return socket.create_connection((address, PORT + rank))
        except OSError:
            time.sleep(0.02)


def connect(rank, addresses):
    listener = socket.create_server((addresses[rank], PORT + rank))
    peers = {call(addresses[peer], peer): peer for peer in range(rank)}
    for link in peers:
        link.sendall(bytes([rank]))
    while len(peers) < len(addresses) - 1:
        link = listener.accept()[0]
        peers[link] = link.recv(1)[0]
    for link in peers:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return peers


def main():
    library, rank, slow_rank, addresses = ctypes.CDLL(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]
    library.ranktop_open.restype = ctypes.c_void_p
    peers = connect(rank, addresses)
    handle = ctypes.c_void_p(library.ranktop_open(b"exchange", rank, len(addresses)))
    while True:
        time.sleep(WORK * (2 if rank == slow_rank else 1))
        for link in peers:
            link.sendall(b"x")
        awaited, started = set(peers), time.monotonic_ns()
        while awaited:
            ready = select.select(awaited, [], [])[0]
            waited = ctypes.c_uint64(time.monotonic_ns() - started)
            for link in ready:
                if not link.recv(1):
                    time.sleep(999 if "OUTLIVE" in os.environ else 0)  # as NCCL's ranks do
                    return
                library.ranktop_wait(handle, peers[link], waited)
                awaited.remove(link)


main()
