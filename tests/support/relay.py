"""relay.py END END DELAY LOSS joins two interfaces, and delays or drops what crosses."""

import collections
import random
import select
import socket
import sys
import time

SOL_PACKET, PACKET_VNET_HDR, PACKET_IGNORE_OUTGOING, EVERY_PROTOCOL = 263, 15, 23, 3


def attach(interface):
    end = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    end.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)  # keeps checksum offload intact
    end.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
    end.bind((interface, EVERY_PROTOCOL))
    return end


def main():
    one, other = attach(sys.argv[1]), attach(sys.argv[2])
    delay, loss = map(float, sys.argv[3:])
    chance, queue = random.Random(1), collections.deque()
    print(flush=True)
    while True:
        timeout = max(0, queue[0][0] - time.monotonic()) if queue else None
        for end in select.select([one, other, sys.stdin], [], [], timeout)[0]:
            if end is sys.stdin:
                return
            packet = end.recv(1 << 17)
            if chance.random() >= loss:
                queue.append((time.monotonic() + delay, other if end is one else one, packet))
        while queue and queue[0][0] <= time.monotonic():
            _, end, packet = queue.popleft()
            end.send(packet)


main()
