"""Debian's slapd, started for the tests on loopback with a certificate of their own."""

import subprocess
from base64 import b64encode

import trustme

from tests.conftest import program
from tests.ports import accepts, free_ports
from tests.waiting import eventually

SUFFIX = "dc=example,dc=org"
SEARCHER = f"cn=searcher,{SUFFIX}"
SEARCHER_PASSWORD = "the searcher's password"
# Normalising it, as LDAP clients may, would change it.
DIRECTORY_PASSWORD = "kōrero\u00a0in the ﬁle"

_SETTINGS = """
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/inetorgperson.schema
modulepath /usr/lib/ldap
moduleload back_mdb
pidfile {folder}/pid
TLSCertificateFile {folder}/certificate.pem
TLSCertificateKeyFile {folder}/key.pem
# A name with an empty password is then taken for anonymous, and succeeds.
allow bind_anon_dn
security tls=1
database mdb
suffix "{suffix}"
directory {folder}
dbnosync
access to attrs=userPassword by * auth
access to * by dn.exact="{searcher}" read by * auth
"""


def _person(name, uid, password):
    return (
        f"dn: cn={name},{SUFFIX}\nobjectClass: inetOrgPerson\ncn: {name}\nsn: {name}\nuid: {uid}\n"
        f"userPassword:: {b64encode(password.encode()).decode()}\n"
    )


class Directory:
    def __init__(self, folder):
        self._slapd, self._folder = program("slapd", "slapd"), folder
        self.port = free_ports()
        self.urls = {"ldap": f"ldap://127.0.0.1:{self.port}", "ldaps": f"ldaps://127.0.0.1:{self.port + 1}"}
        authority = trustme.CA(key_type=trustme.KeyType.RSA)
        certificate = authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)
        self.authority = folder / "authority.pem"
        authority.cert_pem.write_to_path(self.authority)
        certificate.cert_chain_pems[0].write_to_path(folder / "certificate.pem")
        certificate.private_key_pem.write_to_path(folder / "key.pem")
        (folder / "slapd.conf").write_text(_SETTINGS.format(folder=folder, suffix=SUFFIX, searcher=SEARCHER))
        entries = [
            f"dn: {SUFFIX}\nobjectClass: dcObject\nobjectClass: organization\ndc: example\no: Example\n",
            _person("searcher", "searcher", SEARCHER_PASSWORD),
            *(_person(uid, uid, DIRECTORY_PASSWORD) for uid in ("nominator", "admin", "visitor")),
            *(_person(name, "twin", DIRECTORY_PASSWORD) for name in ("first twin", "second twin")),
        ]
        load = [self._slapd, "-T", "add", "-f", folder / "slapd.conf"]
        loaded = subprocess.run(load, input="\n".join(entries), text=True, capture_output=True)
        assert loaded.returncode == 0, loaded.stderr

    def settings(self, scheme="ldaps", **changes):
        """For the core's `[ldap]`."""
        return {
            "url": self.urls[scheme],
            "authority": self.authority,
            "bind_dn": SEARCHER,
            "bind_password": SEARCHER_PASSWORD,
            "base": SUFFIX,
        } | changes

    def start(self):
        log = self._folder / "log"
        serve = [
            self._slapd,
            "-d",
            "none",
            "-f",
            self._folder / "slapd.conf",
            "-h",
            " ".join(self.urls.values()),
        ]
        with log.open("w") as output:
            self._process = subprocess.Popen(serve, stdout=output, stderr=output)
        eventually(lambda: accepts(self.port + 1), showing=log.read_text)

    def stop(self):
        self._process.terminate()
        self._process.wait()
