"""HTTP/2 with prior knowledge, behind the interface of http.client's HTTPConnection."""

import contextlib
import http.client
import select
import socket

import h2.config
import h2.connection
import h2.events

READING_WINDOW = 1 << 20


class Session(h2.connection.H2Connection):
    def _receive_goaway_frame(self, frame):
        """The library would refuse every later frame, though the streams that are open may still end."""
        return [], []


class Http2Response:
    """One stream's reply. The server gets no more than its first window until read() is called."""

    def __init__(self, connection, stream):
        self.status = None
        self.headers = http.client.HTTPMessage()
        self.has_ended = self.is_reset = False
        self._connection, self._stream = connection, stream
        self._body = bytearray()
        self._unacknowledged = READING_WINDOW

    def take(self, event):
        if isinstance(event, h2.events.ResponseReceived):
            self.status = int(event.headers[0][1])
            for name, value in event.headers[1:]:
                self.headers[name] = value
        elif isinstance(event, h2.events.DataReceived):
            self._body += event.data
            self._unacknowledged += event.flow_controlled_length
        self.has_ended |= isinstance(event, h2.events.StreamEnded)
        self.is_reset |= isinstance(event, h2.events.StreamReset)

    def wait(self):
        if self.is_reset:
            raise ConnectionResetError("the server has reset the stream")
        self._connection.receive()

    def readline(self):
        self._receive_until(lambda: b"\n" in self._body)
        return self.read(self._body.find(b"\n") + 1)

    def close(self):
        pass

    def _receive_until(self, is_enough):
        while not self.has_ended and not is_enough():
            if self._unacknowledged and not self.is_reset:
                self._connection.widen_window(self._stream, self._unacknowledged)
                self._unacknowledged = 0
            self.wait()

    def read(self, size=None):
        self._receive_until(lambda: size is not None and len(self._body) >= size)
        taken = bytes(self._body[:size])
        del self._body[:size]
        return taken


class Http2Connection:
    """Each request() opens a stream, and the other calls are about the newest."""

    def __init__(self, host, port, timeout):
        self.sock = None
        self._address, self._timeout = (host, port), timeout
        self._session = self._stream = self._unsent = None
        self._responses = {}

    def _connect(self):
        self.sock = self.sock or socket.create_connection(self._address)
        self.sock.settimeout(self._timeout)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._session = Session(h2.config.H2Configuration(header_encoding="latin-1"))
        self._session.initiate_connection()
        self._session.increment_flow_control_window(1 << 30)

    def _flush(self):
        """What the server sent before it closed can still be read, and receive() then reports the close."""
        with contextlib.suppress(BrokenPipeError):
            self.sock.sendall(self._session.data_to_send())

    def request(self, method, path, body=None, headers=None):
        """If the headers declare a length and there is no body, it is left to send()."""
        if not self._session:
            self._connect()
        fields = {name.lower(): str(value) for name, value in (headers or {}).items()}
        body = body.encode("latin-1") if isinstance(body, str) else body
        if isinstance(body, bytes):
            fields.setdefault("content-length", str(len(body)))
        is_chunked = body is not None and not isinstance(body, bytes)
        self._unsent = None if is_chunked else int(fields.get("content-length", 0))

        authority = fields.pop("host", "%s:%d" % self._address)
        head = {":method": method, ":scheme": "http", ":authority": authority, ":path": path, **fields}
        self._stream = self._session.get_next_available_stream_id()
        self._responses[self._stream] = response = Http2Response(self, self._stream)
        self._session.send_headers(self._stream, list(head.items()), end_stream=self._unsent == 0)
        self._flush()
        for piece in body if is_chunked else [body or b""]:
            self.send(piece)
        if is_chunked and not response.is_reset:
            self._session.end_stream(self._stream)
            self._flush()

    def send(self, data):
        """Stops early if the server resets the stream."""
        data = memoryview(data)
        while data and not self._responses[self._stream].is_reset:
            size = min(len(data), self._session.local_flow_control_window(self._stream), 16384)
            if size == 0:
                self.receive()
                continue
            self._unsent = self._unsent and self._unsent - size
            self._session.send_data(self._stream, bytes(data[:size]), end_stream=self._unsent == 0)
            self._flush()
            data = data[size:]

    def cancel(self):
        self._session.reset_stream(self._stream)
        self._flush()

    def widen_window(self, stream, size):
        self._session.increment_flow_control_window(size, stream)
        self._flush()

    def receive(self):
        if not (data := self.sock.recv(1 << 20)):
            raise http.client.RemoteDisconnected("the server has closed the connection")
        for event in self._session.receive_data(data):
            if response := self._responses.get(getattr(event, "stream_id", None)):
                response.take(event)
        self._flush()

    def has_reply(self):
        response = self._responses[self._stream]
        while response.status is None and not response.is_reset and is_readable(self.sock):
            self.receive()
        return response.status is not None or response.is_reset

    def getresponse(self):
        response = self._responses[self._stream]
        while response.status is None:
            response.wait()
        return response

    def close(self):
        if self.sock:
            self.sock.close()
        self.sock = self._session = None


def is_readable(sock):
    watch = select.poll()
    watch.register(sock, select.POLLIN)
    return bool(watch.poll(0))
