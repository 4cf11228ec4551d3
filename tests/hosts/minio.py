"""A real MinIO on a host, over https with a certificate of its own."""

import secrets
import shutil
from xml.etree import ElementTree

from host import Host
from proving import wait_for

BUCKET, PREFIX = "streams", "some/prefix"


def why_no_minio() -> str | None:
    missing = [tool for tool in ("minio", "curl", "openssl") if not shutil.which(tool)]
    return f"not on the PATH: {', '.join(missing)}" if missing else None


class Minio:
    def __init__(self, host: Host) -> None:
        self.host, self.url = host, f"https://{host.name}:9000"
        self.user, self.password = "tester", secrets.token_hex(16)
        self.certificate = host.home / "certificates" / "public.crt"
        self.certificate.parent.mkdir()
        host.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                 "-subj", f"/CN={host.name}", "-addext", f"subjectAltName=DNS:{host.name}",
                 "-out", self.certificate, "-keyout", self.certificate.with_name("private.key"))
        self.start()
        wait_for("a bucket", lambda: self._request("", "--request", "PUT") is not None)

    def start(self) -> None:
        self.process = self.host.start(
            "minio", "server", "--quiet", "--address", ":9000", "--certs-dir", self.certificate.parent, "data",
            MINIO_ROOT_USER=self.user, MINIO_ROOT_PASSWORD=self.password, MINIO_UPDATE="off", MINIO_BROWSER="off")

    def is_serving(self) -> bool:
        return self._request("", "--head") is not None

    def objects(self, kind: str) -> dict[str, str]:
        """The ETags of `packages` or `checkpoints`, by key. That of an object in N parts ends in `-N`."""
        listing = self._request("?list-type=2")
        assert listing, "cannot list the bucket"
        tags = {entry.findtext("{*}Key", ""): entry.findtext("{*}ETag", "").strip('"')
                for entry in ElementTree.fromstring(listing).iterfind("{*}Contents")}
        return {key: tag for key, tag in tags.items() if key.startswith(f"{PREFIX}/") and f"/{kind}/" in key}

    def holds(self, kind: str, text: str) -> bool:
        return any(text in (self._request(f"/{key}") or "") for key in self.objects(kind))

    def _request(self, path: str, *options: str) -> str | None:
        done = self.host.attempt("curl", "--silent", "--fail", "--cacert", self.certificate, *options,
                                 "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{self.user}:{self.password}",
                                 "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", f"{self.url}/{BUCKET}{path}")
        return done.stdout if done.returncode == 0 else None
