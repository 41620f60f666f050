"""Real nginx, run from conf/nginx.conf with its example names and files replaced."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

import pytest

from tests.ports import accepts
from tests.waiting import eventually

EXAMPLE = Path(__file__).parent.parent / "conf" / "nginx.conf"
NGINX = shutil.which("nginx", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
needs_nginx = pytest.mark.skipif(NGINX is None, reason="needs nginx")

_ADDRESS = re.compile(r' (?:href="|src="|action="|formaction="|data-[a-z-]+="(?=/))([^"]*)"')
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def configure_nginx(
    folder,
    *,
    port,
    cores,
    replay=None,
    readers=(),
    host="127.0.0.1",
    tls=None,
    authority=None,
    core_name=None,
    store_name=None,
    prefixed=False,
):
    """Writes the configuration under `folder`, and returns the command that runs it in the foreground.

    The cores are served on `port` of `host`, replay on the next port and the readers' site on the one after.
    `cores`, `replay` and `readers` are upstreams, each a port on 127.0.0.1 or "HOST:PORT".
    `tls` is nginx's certificate and key; without it, nginx speaks plain HTTP. With `authority`, the
    upstreams speak TLS under `core_name` and `store_name`. With `prefixed`, the sites are under /harvestry/.
    """
    head, *servers = re.split(r"(?m)^(?=server \{)", EXAMPLE.read_text())
    upstreams = {"cores": cores, "readers": readers, "replay": [replay] if replay else []}
    for name, members in upstreams.items():
        head = _with_upstream(head, name, members)
    text = head
    for server, members, offset in zip(servers, upstreams.values(), (0, 2, 1), strict=True):
        if members:
            server = server.replace("listen 443 ssl", f"listen {host}:{port + offset}{' ssl' if tls else ''}")
            text += _under_the_prefix(server) if prefixed and "#location" in server else server
    if tls:
        text = text.replace("/etc/ssl/harvestry/public.pem", str(tls[0]))
        text = text.replace("/etc/ssl/harvestry/public.key", str(tls[1]))
    else:
        text = re.sub(r"(?m)^ *ssl_.*\n", "", text)
    if authority:
        text = text.replace("/etc/harvestry/authority.pem", str(authority))
        text = text.replace("ssl_name harvestry.example.org", f"ssl_name {core_name or 'localhost'}")
        text = text.replace("ssl_name store.example.org", f"ssl_name {store_name or 'localhost'}")
    else:
        text = re.sub(r"(?m)^ *proxy_ssl_.*\n", "", text).replace("proxy_pass https:", "proxy_pass http:")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "harvestry.conf").write_text(text)
    paths = "".join(f"{each}_temp_path {folder}/{each}; " for each in _TEMPORARY)
    # One process, so that it keeps the tests' user and leaves nothing behind when it is killed.
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/error.log;\n"
        f"events {{}}\nhttp {{ {paths}access_log {folder}/access.log; include {folder}/harvestry.conf; }}\n"
    )
    return [NGINX, "-p", str(folder), "-e", str(folder / "error.log"), "-c", str(folder / "nginx.conf")]


@contextmanager
def running_nginx(folder, *, port, host="127.0.0.1", **options):
    """Takes what `configure_nginx` does, and yields the address of the cores' site."""
    with subprocess.Popen(configure_nginx(folder, port=port, host=host, **options)) as process:
        try:
            eventually(lambda: accepts(port, host) or process.poll() is not None, every=0.02)
            assert process.poll() is None, (folder / "error.log").read_text()
            prefix = "/harvestry" if options.get("prefixed") else ""
            yield f"{'https' if options.get('tls') else 'http'}://{host}:{port}{prefix}"
        finally:
            process.terminate()


def strays(response, site):
    """The addresses in a reply that are on the origin of `site` but lack its prefix, or have it twice."""
    origin, found = site.removesuffix("/harvestry"), {response.headers.get("Location", "")}
    found |= set(_ADDRESS.findall(response.text))
    found |= set(re.findall(rf"{re.escape(origin)}[^\s\"'<]*", response.text))
    ours = {urljoin(response.url, each) for each in found if each}
    return {
        (response.url, each)
        for each in ours
        if each.startswith(origin) and (not each.startswith(site) or each.startswith(f"{site}/harvestry/"))
    }


def _with_upstream(text, name, members):
    block = re.search(rf"upstream harvestry_{name} \{{\n *server [^ ;]+(.*)\n[^}}]*\}}", text)
    addresses = [f"127.0.0.1:{each}" if isinstance(each, int) else each for each in members]
    lines = "".join(f"    server {each}{block[1]}\n" for each in addresses)
    return text.replace(block[0], f"upstream harvestry_{name} {{\n{lines}}}" if members else "")


def _under_the_prefix(server):
    """As the file's comments say: the commented locations take the others' place."""
    server = re.sub(r"(?m)^    location [^}]*\}\n", "", server)
    return re.sub(r"(?m)^    #(?=location|    |\})", "    ", server)
