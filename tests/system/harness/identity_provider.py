"""An identity provider on loopback. PyJWT writes its tokens and keys, so Reeve is checked against another library."""

import http.server
import json
import ssl
import threading
import time

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from .xml import tag

ISSUER, AUDIENCE = "https://login.example", "shop"


class Key:
    def __init__(self, name, algorithm="ES256"):
        self.name, self.algorithm = name, algorithm
        is_rsa = algorithm.startswith("RS")
        self.private = rsa.generate_private_key(65537, 2048) if is_rsa else ec.generate_private_key(ec.SECP256R1())

    def jwk(self):
        writer = jwt.algorithms.get_default_algorithms()[self.algorithm]
        return {**json.loads(writer.to_jwk(self.private.public_key())), "kid": self.name}

    def public_pem(self):
        form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        return self.private.public_key().public_bytes(*form).decode()

    def private_pem(self):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        return self.private.private_bytes(*form).decode()

    def token(self, user="ann", **changed):
        return jwt.encode(claims(user, **changed), self.private, self.algorithm, {"kid": self.name, "typ": "at+jwt"})


def claims(user="ann", **changed):
    return {"iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 600, "sub": user, **changed}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def bearer_tokens(*content, algorithm="ES256", **settings):
    return tag("bearer-tokens", *content, issuer=ISSUER, audience=AUDIENCE, algorithm=algorithm, **settings)


class IdentityProvider:
    """Publishes `keys` at `url`. It answers with `status`, and only while `answering` is set."""

    def __init__(self):
        self.keys = [Key("first")]
        self.status = 200
        self.fetches = 0
        self.answering = threading.Event()
        self.answering.set()
        provider = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                provider.fetches += 1
                provider.answering.wait()
                self.send_response(provider.status)
                self.end_headers()
                self.wfile.write(json.dumps({"keys": [key.jwk() for key in provider.keys]}).encode())

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/keys"

    def start(self, certificate=None, key=None):
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
            self.url = self.url.replace("http:", "https:")
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()
