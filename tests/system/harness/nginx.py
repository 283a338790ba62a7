"""A real nginx in front of a domain, configured by the manual's recipe."""

import socket
import subprocess
from contextlib import contextmanager

from .admin import certify
from .domain import TOOLS, write
from .manual import examples
from .waiting import PATIENCE, until

PROXY_ADDRESS = "127.0.0.2"


def _recipe(domain, certificate, port):
    (recipe,) = examples("http.md", "nginx")
    for written, actual in [
        ("listen 443", f"listen 127.0.0.1:{port}"),
        ("/etc/ssl/shop.crt", certificate),
        ("/etc/ssl/shop.key", certificate.with_suffix(".key")),
        ("127.0.0.1:7001;", f"127.0.0.1:{domain.port}; proxy_bind {PROXY_ADDRESS};"),
    ]:
        assert written in recipe
        recipe = recipe.replace(written, str(actual))
    return recipe


@contextmanager
def nginx_before(domain):
    """Ends TLS, and reaches the running server from PROXY_ADDRESS. Gives its certificate and its port."""
    certificate = certify(domain, "proxy")
    with _nginx(domain.folder, lambda port: _recipe(domain, certificate, port)) as port:
        yield certificate, port


def nginx_between(first, second):
    """Sends requests to two running servers in turn. Gives its port."""
    (recipe,) = examples("shared-sessions.md", "nginx")
    recipe = recipe.replace("10.0.0.1:7001", f"127.0.0.1:{first.port}")
    recipe = recipe.replace("10.0.0.2:7001", f"127.0.0.1:{second.port}")
    assert "10.0.0." not in recipe and "listen 80;" in recipe
    return _nginx(first.folder, lambda port: recipe.replace("listen 80;", f"listen 127.0.0.1:{port};"))


@contextmanager
def _nginx(folder, recipe_for_port):
    with socket.socket() as holder:  # holds the port until nginx has it, so that no other test takes it
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        configuration = f"""daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
            http {{ access_log off; {paths} {recipe_for_port(port)} }}"""
        file = write(folder / "nginx.conf", configuration)
        process = subprocess.Popen([TOOLS / "sbin/nginx", "-e", "stderr", "-p", folder, "-c", file])
        until(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)  # written once it listens
    try:
        yield port
    finally:
        process.kill()
        process.wait(PATIENCE)
