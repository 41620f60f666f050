"""SeaweedFS as an S3 server on loopback. Use the fixture `s3`, which starts it once for each test process."""

import itertools
import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.peers import _installed, _kept_on_loopback
from tests.ports import accepts, free_ports
from tests.waiting import eventually

KEYS = {"access_key": "harvestry", "secret_key": "only-for-these-tests"}

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


class S3Server:
    def __init__(self, port):
        import boto3
        from botocore.config import Config

        self.endpoint = f"http://127.0.0.1:{port}"
        self.client = boto3.session.Session().client(
            "s3",
            endpoint_url=self.endpoint,
            region_name="us-east-1",
            aws_access_key_id=KEYS["access_key"],
            aws_secret_access_key=KEYS["secret_key"],
            config=Config(proxies={}, request_checksum_calculation="when_required"),
        )
        """Plain boto3, to look at objects and damage them behind the product's back."""
        self._numbers = itertools.count(1)

    def new_bucket(self):
        """The settings for an empty bucket, as `S3Options` takes them."""
        name = f"bucket-{next(self._numbers)}"
        self.client.create_bucket(Bucket=name)
        return {"endpoint": self.endpoint, "bucket": name, **KEYS}


@contextmanager
def seaweedfs():
    program = _installed("seaweedfs", "bin/weed")
    plain, grpc = free_ports(), free_ports()
    with tempfile.TemporaryDirectory(prefix="seaweedfs-") as name:
        folder = Path(name)
        credentials = [{"accessKey": KEYS["access_key"], "secretKey": KEYS["secret_key"]}]
        actions = ["Admin", "Read", "Write", "List"]
        identities = [{"name": "tests", "credentials": credentials, "actions": actions}]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        # Every bucket takes volumes of its own, and by default seven at a time.
        (folder / "master.toml").write_text("[master.volume_growth]\ncopy_1 = 1\n")
        command = [program, f"-logdir={folder}", "server", f"-dir={folder}", "-ip=127.0.0.1"]
        command += ["-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += ["-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=1000"]
        command += ["-volume.minFreeSpace=10MiB", "-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"]
        command += [f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"]
        for place, part in enumerate(("s3", "master", "volume", "filer")):
            command += [f"-{part}.port={plain + place}", f"-{part}.port.grpc={grpc + place}"]
        log = folder / "output.log"
        with (
            log.open("wb") as out,
            subprocess.Popen(command, cwd=folder, env=_kept_on_loopback(), stdout=out, stderr=out) as process,
        ):
            try:
                eventually(lambda: accepts(plain) or process.poll() is not None, showing=log.read_text)
                assert process.poll() is None, log.read_text()
                yield S3Server(plain)
            finally:
                process.kill()
                for port in range(grpc, grpc + 4):
                    for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                        left.unlink()
