"""
Stands in for a kubelet, behind a real API server: exec over a WebSocket, and containers' logs.
In the folder that it is given, POD/CONTAINER.enter is a command that leads into that container,
as JSON, and POD/CONTAINER.log is its output. Each request is added to `requests`.
"""

import base64
import contextlib
import hashlib
import http.server
import json
import os
import pathlib
import select
import ssl
import struct
import subprocess
import sys
import urllib.parse

FOLDER = pathlib.Path(sys.argv[1])
FINAL, CONTINUES, BINARY, CLOSE, PING, PONG = 0x80, 0, 2, 8, 9, 10
INPUT, OUTPUT, ERRORS, STATUS = range(4)


class Kubelet(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    rbufsize = 0

    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        verb, _, pod, container = url.path.split("/")[1:]
        query = urllib.parse.parse_qs(url.query)
        with (FOLDER / "requests").open("a") as requests:
            print(verb, pod, container, file=requests)
        self.close_connection = True
        with contextlib.suppress(OSError, EOFError):
            {"exec": self.run, "containerLogs": self.follow}[verb](FOLDER / pod / container, query)

    def client_speaks(self, others=(), timeout=None):
        if self.connection.pending():
            return [self.connection]
        return select.select([self.connection, *others], [], [], timeout)[0]

    def follow(self, container, query):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        with container.with_suffix(".log").open("rb") as log:
            while (text := log.read(4096)) or ("follow" in query and not self.client_speaks(timeout=0.2)):
                if text:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(text), text))
        self.wfile.write(b"0\r\n\r\n")

    def read(self, count):
        data = b""
        while len(data) < count:
            data += (more := self.rfile.read(count - len(data)))
            if not more:
                raise EOFError
        return data

    def read_frame(self):
        first, second = self.read(2)
        assert first & FINAL and second & 0x80, "a client masks its frames"
        length = second & 0x7F
        length = int.from_bytes(self.read({126: 2, 127: 8}[length]), "big") if length > 125 else length
        mask = int.from_bytes((self.read(4) * (length // 4 + 1))[:length], "big")
        return first & 0xF, (int.from_bytes(self.read(length), "big") ^ mask).to_bytes(length, "big")

    def send_frame(self, first, data):
        size = len(data)
        head = struct.pack("BB", first, size) if size < 126 else struct.pack("!BBH", first, 126, size)
        self.wfile.write(head + data)

    def send(self, channel, data):
        """In fragments with a ping between them, as RFC 6455 allows."""
        self.send_frame(BINARY, bytes([channel]) + data[:3])
        self.send_frame(FINAL | PING, b"")
        self.send_frame(FINAL | CONTINUES, data[3:])

    def run(self, container, query):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode())
        self.send_header("Sec-WebSocket-Protocol", self.headers["Sec-WebSocket-Protocol"].split(",")[0])
        self.end_headers()
        self.send_frame(FINAL | BINARY, bytes([OUTPUT]))
        command = [*json.loads(container.with_suffix(".enter").read_text()), *query["command"]]
        try:
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            with subprocess.Popen(command, bufsize=0, **pipes) as process:
                self.relay(process)
            cause = {"reason": "ExitCode", "message": str(process.returncode)}
            status = {"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [cause]}}
            status = status if process.returncode else {"status": "Success"}
        except FileNotFoundError:
            status = {"status": "Failure", "message": 'exec: "sh": executable file not found in $PATH'}
        self.send(STATUS, json.dumps(status).encode())
        self.send_frame(FINAL | CLOSE, struct.pack("!H", 1000))
        while self.read_frame()[0] != CLOSE:
            pass

    def relay(self, process):
        streams = {process.stdout: OUTPUT, process.stderr: ERRORS}
        while streams:
            for ready in self.client_speaks(streams):
                if ready is not self.connection:
                    data = os.read(ready.fileno(), 32768)
                    self.send(streams[ready], data) if data else streams.pop(ready)
                    continue
                opcode, data = self.read_frame()
                if opcode == PING:
                    self.send_frame(FINAL | PONG, data)
                elif opcode == CLOSE or data == bytes([255, INPUT]):
                    process.stdin.close()
                elif opcode == BINARY and data[0] == INPUT:
                    process.stdin.write(data[1:])


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(FOLDER / "tls.crt", FOLDER / "tls.key")
context.num_tickets = 0
Kubelet.disable_nagle_algorithm = True
http.server.ThreadingHTTPServer.request_queue_size = 256
server = http.server.ThreadingHTTPServer(("127.0.0.1", 10250), Kubelet)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
