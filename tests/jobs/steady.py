"""steady.py LIBRARY RANK SIZE reports made-up, healthy waits, and so outlives the faults of its peers."""

import ctypes
import random
import sys
import time

library, rank, size = ctypes.CDLL(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
library.ranktop_open.restype = ctypes.c_void_p
handle = ctypes.c_void_p(library.ranktop_open(b"steady", rank, size))
while True:
    time.sleep(0.2)
    for peer in range(size):
        library.ranktop_wait(handle, peer, ctypes.c_uint64(int(random.lognormvariate(14, 0.2))))
