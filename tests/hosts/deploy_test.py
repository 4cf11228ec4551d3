"""scripts/deploy, over real ssh, to hosts on which apt really installs the package."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from host import BIN, Host
from minio import BUCKET, Minio, why_no_minio
from network import Network, why_no_hosts
from proving import main, skip_if
from zookeeper import ZooKeeper, why_no_zookeeper

SOURCE = Path(__file__).resolve().parents[2]
SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin:{SOURCE}/build/tools/usr/sbin")
KEY = "/var/lib/millrace/cluster.key"
STANDBY = ("--masters", "alpha,beta", "--zookeeper", "operator:2181/millrace")

# What the host installs or changes stays in memory. Without apt's lists, apt starts faster and can download nothing.
PRIVATE_SYSTEM = """
mkdir layers; mount -t tmpfs tmpfs layers
for name in usr etc var; do
  mkdir layers/$name layers/$name.work
  mount -t overlay overlay -o "lowerdir=/$name,upperdir=$PWD/layers/$name,workdir=$PWD/layers/$name.work" /$name
done
for directory in /run /var/lib/apt/lists /var/cache/apt; do mount -t tmpfs -o mode=755 tmpfs $directory; done
mount --bind .hosts /etc/hosts
mkdir /run/sshd
getent passwd sshd || useradd --system sshd
usermod --password '*' root
"""


def why_no_deploying() -> str | None:
    for tool in ("ssh", "ssh-keygen", "apt-get"):
        if not shutil.which(tool):
            return f"{tool} is not installed"
    if not SSHD:
        return "sshd is not installed"
    if Path("/var/lib/millrace").exists():
        return "Millrace's Debian package has been installed on this machine, so the hosts would not be new"
    return None


@functools.cache
def package() -> Path:
    """Made from the build, unless that is only a copy of a build's products."""
    directory = BIN.parent
    if (config := directory / "CPackConfig.cmake").exists():
        directory = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
        subprocess.run(["cpack", "--config", str(config), "-B", str(directory)], check=True, stdout=subprocess.DEVNULL)
    return next(directory.glob("millrace_*.deb"))


class Deploying(unittest.TestCase):
    def setUp(self) -> None:
        skip_if(why_no_hosts(), why_no_deploying())
        self.network = self.enterContext(Network())
        self.operator = self.network.add("operator")
        self.key = self.operator.home / "cluster.key"
        self.operator.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "identity")
        (self.operator.home / "ssh config").write_text("IdentityFile identity\nUserKnownHostsFile known_hosts\n")

    def add_server(self, name: str) -> Host:
        host = self.network.add(name)
        host.run("sh", "-ec", PRIVATE_SYSTEM)
        host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "host_key")
        shutil.copy(self.operator.home / "identity.pub", host.home)
        with (self.operator.home / "known_hosts").open("a") as known:
            known.write(f"[{name}]:2222,[{self.network.address(host)}]:2222 {(host.home / 'host_key.pub').read_text()}")
        (host.home / "sshd_config").write_text(
            f"Port 2222\nHostKey {host.home}/host_key\nAuthorizedKeysFile {host.home}/identity.pub\nStrictModes no\n"
            f"PasswordAuthentication no\nKexAlgorithms curve25519-sha256\nSetEnv HOME={host.home} TMPDIR=/var/tmp\n")
        host.run(str(SSHD), "-f", host.home / "sshd_config", "-E", host.home / "sshd.log")
        return host

    def attempt(self, *arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
        return self.operator.attempt(SOURCE / "scripts" / "deploy", "--ssh-config", "ssh config", "--ssh-option",
                                     "Port=2222", *arguments, text="", **environment)

    def deploy(self, *arguments: str | Path, **environment: str) -> str:
        done = self.attempt(*arguments, **environment)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def assert_refused(self, status: int, complaint: str, *arguments: str | Path, **environment: str) -> None:
        done = self.attempt(*arguments, **environment)
        self.assertIn(complaint, done.stderr)
        self.assertEqual(done.returncode, status, done.stderr)

    def ask(self, *command: str) -> Any:
        return json.loads(self.operator.run(BIN / "millrace", *command, "--json", "--master", "alpha,beta"))

    def count_words(self, name: str, masters: str = "alpha,beta") -> None:
        text = "to be or not to be\n" * 1000
        (self.network.shared / "text").write_text(text)
        output = self.network.shared / name
        self.operator.run(BIN / "wordcount", "--master", masters, "--name", name, "--parallelism", "3",
                          "--input", self.network.shared / "text", "--output", output)
        lines = [line for part in output.glob("part-*") for line in part.read_text().splitlines()]
        self.assertCountEqual(lines, [f"{word}\t{count}" for word, count in Counter(text.split()).items()])

    def test_a_cluster_is_installed_grows_gets_a_new_key_and_stops(self) -> None:
        skip_if(why_no_zookeeper())
        ZooKeeper(self.operator)
        alpha, _, gamma = servers = [self.add_server(name) for name in ("alpha", "beta", "gamma")]
        storage = self.network.shared / "it's a $(directory); `of` \"ours\" *"
        storage.mkdir()
        for directory in (storage, self.network.shared):
            directory.chmod(0o777)
        options: list[str | Path] = [*STANDBY, "--storage", storage, "--package", package(),
                                     "--slave-option", "capacity=77", "--worker-memory-mb", "2000"]

        self.assert_refused(1, "could not inspect the system on absent", "up", "--slaves", "alpha,absent", *options)
        self.assertFalse(self.key.exists())
        self.assertNotEqual(alpha.attempt("test", "-e", "/usr/bin/millrace").returncode, 0)

        printed = self.deploy("up", "--slaves", "alpha,beta", *options)
        self.assertIn("export MILLRACE_MASTER=alpha:7410,beta:7410 ", printed)
        self.assertNotIn(self.key.read_text().split()[1], printed)
        self.assertEqual(self.key.stat().st_mode & 0o777, 0o600)
        self.assertEqual(alpha.run("stat", "-c", "%U %a", KEY, "/etc/millrace/master.conf"), "millrace 600\n" * 2)
        self.assertEqual(sorted(master["leads"] for master in self.ask("masters")), [False, True])

        self.deploy("add", "--slaves", "gamma", *options)
        self.assertCountEqual([(slave["host"], slave["capacity"]) for slave in self.ask("slaves")],
                              [(server.name, 77) for server in servers])
        self.count_words("before")

        options += ["--slaves", "alpha,beta,gamma"]
        old_key = self.key.rename(self.operator.home / "old.key")
        printed = self.deploy("up", *options)
        self.assertNotRegex(printed, "installed|started")
        self.assertEqual(self.key.read_text(), old_key.read_text())

        self.deploy("replace-key", *options)
        self.assertEqual(gamma.run("cat", KEY), self.key.read_text())
        refused = self.operator.attempt(BIN / "millrace", "slaves", "--master", "alpha,beta", "--key-file", old_key)
        self.assertEqual(refused.returncode, 1)
        self.assertIn("key", refused.stderr)
        self.assert_refused(1, "has another key", "up", "--key-file", old_key, *options)
        self.assertEqual(self.ask("status", "before")["state"], "finished")
        self.count_words("after")

        self.deploy("stop", *options)
        for server in servers:
            self.assertNotIn("millrace", server.run("sh", "-c", "cat /proc/[0-9]*/comm || true"))

    def test_s3_a_user_for_workers_and_an_upgrade(self) -> None:
        skip_if(why_no_minio())
        minio, alpha = Minio(self.operator), self.add_server("alpha")
        self.network.shared.chmod(0o777)
        credentials = {"AWS_ACCESS_KEY_ID": minio.user, "AWS_SECRET_ACCESS_KEY": minio.password}
        options: list[str | Path] = ["up", "--masters", "alpha", "--slaves", "alpha", "--worker-user", "streamer",
                                     "--storage", f"s3://{BUCKET}", "--s3-endpoint", minio.url,
                                     "--s3-ca-file", minio.certificate]
        self.assertNotIn(minio.password, self.deploy(*options, "--package", package(), **credentials))
        self.assertEqual(alpha.run("grep", "-rlF", minio.password, "layers/etc"), "layers/etc/millrace/master.conf\n")

        self.operator.run("sh", "-ec", 'dpkg-deb -R "$0" next; cd next; echo new >usr/share/doc/millrace/new;'
                          "md5sum usr/share/doc/millrace/new >>DEBIAN/md5sums; dpkg-deb -Znone --build . ../next.deb",
                          package())
        self.assertIn("Stopping the cluster", self.deploy(*options, "--package", "next.deb", **credentials))
        self.assertEqual(alpha.run("cat", "/usr/share/doc/millrace/new"), "new\n")
        self.count_words("counts", "alpha")
        self.assertEqual(alpha.run("stat", "-c", "%U", self.network.shared / "counts" / "_SUCCESS"), "streamer\n")

        self.assert_refused(1, "--capacity must be at least 1", *options, "--package", "next.deb",
                            "--slave-option", "capacity=0", **credentials)

    def test_bad_input_is_refused_before_any_host_is_asked(self) -> None:
        one = ("up", "--masters", "alpha", "--slaves", "beta")
        for complaint, arguments in {
            "give a command": one[1:],
            "give --masters and --slaves": one[:3],
            "no command 'start'": ("start",),
            "no option --colour": (*one, "--colour", "red"),
            "--storage needs a value": (*one, "--storage"),
            "not 'gamma; true'": (*one, "--slaves", "gamma; true"),
            "not '-v'": (*one, "--slaves=-v"),
            "names beta twice": (*one, "--slaves", "beta"),
            "needs --zookeeper": (*one, "--masters", "gamma"),
            "needs --storage": (*one, "--zookeeper", "alpha:2181"),
            "an absolute path": (*one, "--storage", "here"),
            "needs $AWS_ACCESS_KEY_ID": (*one, "--storage", "s3://bucket"),
            "--ports takes": (*one, "--ports", "9000-8000"),
            "the masters' ports": (*one, "--ports", "7000-8000"),
            "control character": (*one, "--slave-option", "label=a\ncapacity=1"),
            "itself sets the option 's3-secret-key'": (*one, "--master-option", "s3-secret-key=secret"),
            "not Millrace's Debian package": (*one, "--package", "identity"),
        }.items():
            with self.subTest(complaint):
                self.assert_refused(2, complaint, *arguments)


if __name__ == "__main__":
    main()
