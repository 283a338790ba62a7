"""The module `traced`, a JSON log, and a collector that decodes spans with OTLP's published schema."""

import base64
import gzip
import json
import ssl
import threading
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .waiting import until
from .xml import manager, policy, queue, subsystem

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
PARENT = "00f067aa0ba902b7"
SAMPLED = {"traceparent": f"00-{TRACE}-{PARENT}-01"}

Span = namedtuple("Span", "trace id parent state name kind start end attributes error resource")


def json_log(formatter="<json-formatter/>"):
    """Keeps the default handlers, and adds logs/json.log."""
    return subsystem(
        "logging",
        f'<formatter name="JSON">{formatter}</formatter>',
        '<file-handler name="J"><formatter><named-formatter name="JSON"/></formatter>',
        '<file relative-to="jboss.server.log.dir" path="json.log"/></file-handler>',
        '<file-handler name="T"><file relative-to="jboss.server.log.dir" path="server.log"/></file-handler>',
        '<root-logger><handlers><handler name="J"/><handler name="T"/></handlers></root-logger>',
    )


def json_lines(domain, name="json.log"):
    """Fails unless each whole line is strict UTF-8 and one object, in which no key is repeated."""

    def without_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    file = domain.root / "logs" / name
    text = file.read_bytes().rpartition(b"\n")[0].decode() if file.exists() else ""
    return [json.loads(line, object_pairs_hook=without_repeats) for line in text.splitlines()]


def serve_shop(domain, *content, pages=None, **pool):
    """`shop` takes requests. `stock` has the bean that it calls, and consumes what it sends."""
    domain.with_queues(
        queue("Orders", "<delivery-failure-params><redelivery-limit>0</redelivery-limit></delivery-failure-params>")
    )
    domain.with_data_source("Store", "jdbc:sqlite:store.db", **pool).configure(*content).serve()
    domain.deploy("stock", manager("mail", maximum=1), libraries=["traced"], listen="yes")
    domain.deploy("shop", policy("pages") + manager("pages", maximum=pages) + manager("jobs"), libraries=["traced"])


def _attributes(pairs):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}


def _with_base64_ids(members):
    """OTLP's JSON differs from protobuf's own in that ids are hexadecimal."""
    for key in {"traceId", "spanId", "parentSpanId"} & members.keys():
        members[key] = base64.b64encode(bytes.fromhex(members[key])).decode()
    return members


class Collector(ThreadingHTTPServer):
    def __init__(self, request_type):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.request_type = request_type
        self.requests = []  # the path and the headers of each
        self.spans = []
        self.status = 200
        self.tls = None
        self.answers = threading.Event()  # clear it to make the collector hang
        self.answers.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def use_tls(self, certificate, key):
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self.url = self.url.replace("http:", "https:")

    def get_request(self):
        connection, address = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True) if self.tls else connection, address

    def variables(self, **more):
        given = {"EXPORTER_OTLP_ENDPOINT": self.url, "BSP_SCHEDULE_DELAY": 10, **more}
        return {"OTEL_" + name: str(value) for name, value in given.items()}

    def take(self, headers, body):
        from google.protobuf import json_format

        body = gzip.decompress(body) if headers["Content-Encoding"] == "gzip" else body
        request = self.request_type()
        if headers["Content-Type"] == "application/json":
            json_format.ParseDict(json.loads(body, object_hook=_with_base64_ids), request)
        else:
            assert headers["Content-Type"] == "application/x-protobuf"
            request.ParseFromString(body)
            size = request.ByteSize()
            request.DiscardUnknownFields()
            assert request.ByteSize() == size
        self.spans += [
            Span(
                *(each.hex() for each in (span.trace_id, span.span_id, span.parent_span_id)),
                span.trace_state,
                span.name,
                span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
                span.start_time_unix_nano / 1e9,
                span.end_time_unix_nano / 1e9,
                _attributes(span.attributes),
                span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
                _attributes(group.resource.attributes),
            )
            for group in request.resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    def named(self, name, trace=TRACE, count=1):
        """Waits for so many spans of that name in that trace."""

        def found():
            return [span for span in self.spans if span.name == name and trace in (None, span.trace)]

        until(lambda: len(found()) >= count)
        return found()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append((self.path, self.headers))
        self.server.answers.wait()
        status = self.server.status
        if status == 200:
            self.server.take(self.headers, body)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass
