"""Packages and checkpoints in S3, and in a directory that the masters share."""

import contextlib
import random
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

import inputs
import packets
from cluster import Cluster
from jobs import Job, Jobs
from minio import Minio, why_no_minio
from proving import LONG, ROUNDS, SPAN, HostsTest, main, skip_if, wait_for
from zookeeper import why_no_zookeeper


def names_of_those_with(text: str, paths: Iterable[Path]) -> list[str]:
    names = []
    for path in paths:
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            if ".draft-" not in path.name and text.encode() in path.read_bytes():
                names.append(path.name)
    return names


class S3Test(HostsTest):
    cluster: ClassVar[Cluster]
    minio: ClassVar[Minio]

    @classmethod
    def set_up_hosts(cls) -> None:
        skip_if(why_no_minio())
        cls.cluster = Cluster.fullest(cls.network)
        assert cls.cluster.minio
        cls.minio = cls.cluster.minio

    def test_checkpoints_wait_and_data_flows_while_storage_is_down(self) -> None:
        jobs = Jobs(self.cluster)
        self.assertTrue(self.minio.objects("packages"))
        for _ in range(ROUNDS):
            wait_for("pieces in the bucket", lambda: self.minio.objects("checkpoints"))
            self.minio.process.kill()
            self.minio.process.wait()
            before = jobs.each[0].checkpoint()
            jobs.await_flow(3 * SPAN)
            # One may have been stored already.
            self.assertLessEqual(jobs.each[0].checkpoint(), before + 1)
            self.minio.start()
            wait_for("MinIO to serve", self.minio.is_serving)
            jobs.await_checkpoints(2)
        jobs.assert_undisturbed()
        jobs.finish()

    def test_a_piece_in_several_parts_is_restored(self) -> None:
        # One line is one callback, so its 18 MB of words fall into one checkpoint.
        first = random.Random(3).randbytes(9_000_000).hex(" ", 500)
        job = Job(self.cluster, inputs.word_count([first, *["short words"] * inputs.LINES]), tasks=1)
        wait_for("an object in three parts",
                 lambda: any(tag.endswith("-3") for tag in self.minio.objects("checkpoints").values()))
        job.await_checkpoint(job.checkpoint() + 2)
        job.kill_a_worker()
        self.assertEqual(job.status()["restarts"], 1)
        job.finish()


if LONG:
    class SlaveWithoutS3Test(HostsTest):
        """Its slaves are new, so that none has the package."""

        def test_it_is_avoided(self) -> None:
            skip_if(why_no_minio())
            cluster = Cluster(self.network, s3=True)
            assert cluster.minio
            apart, *others = cluster.slaves
            with packets.cut(apart, [cluster.minio.host]):
                job = Job(cluster, inputs.words(), len(cluster.slaves))
                job.await_checkpoint(2)
                self.assertIn("cannot start the worker", cluster.daemons[apart].log())
                self.assertIn(apart.name, cluster.joined().values())
                self.assertEqual(job.hosts(), {host.name for host in others})
                job.finish()


class DirectoryTest(HostsTest):
    cluster: ClassVar[Cluster]

    @classmethod
    def set_up_hosts(cls) -> None:
        skip_if(why_no_zookeeper())
        cls.cluster = Cluster(cls.network, standby=True)

    def test_the_leader_and_a_slave_lost_at_once(self) -> None:
        jobs = Jobs(self.cluster)
        wait_for("pieces in the directory", lambda: any(self.cluster.directory.glob("*/checkpoints/*/*")))
        self.assertTrue(any(self.cluster.directory.glob("*/packages/*")))
        for _ in range(ROUNDS):
            restarts, hosts = jobs.restarts(), jobs.each[0].hosts() & jobs.each[1].hosts()
            lost = self.cluster.leader(), next(host for host in self.cluster.slaves if host.name in hosts)
            for host in lost:
                self.cluster.kill(host)
            jobs.await_restart(restarts)
            jobs.await_checkpoints(SPAN)
            for host in lost:
                self.cluster.start(host)
            self.cluster.await_whole()
        jobs.finish()

    def test_small_states_are_restored_from_one_bundle_for_each_worker(self) -> None:
        chance, words = random.Random(4), [f"bundled{number}" for number in range(100)]
        lines = [" ".join(chance.choices(words, k=3)) for _ in range(inputs.LINES)]
        job = Job(self.cluster, inputs.word_count(lines), tasks=2 * len(self.cluster.slaves))
        job.await_checkpoint(2)
        job.kill_a_worker()
        job.await_checkpoint(job.checkpoint() + 1)
        workers = len(job.status()["workers"])
        stored = names_of_those_with("bundled", self.cluster.directory.glob("*/checkpoints/*/*"))
        self.assertEqual({name.rpartition("-")[2] for name in stored}, {"999999"})

        savepoint = self.cluster.client.home / "saved"
        self.cluster.millrace("stop", job.name, "--to", savepoint)
        saved = names_of_those_with("bundled", savepoint.rglob("*"))
        self.assertEqual([name.rpartition("-")[2] for name in saved], ["999999"] * workers)
        job.submit(4, "--from-savepoint", savepoint)
        job.await_checkpoint(job.checkpoint() + 1)
        job.finish()

    def test_a_master_without_the_shared_storage_is_refused(self) -> None:
        host = self.network.add("newcomer")
        shutil.copy(self.cluster.client.home / "cluster.key", host.home)
        without = self.cluster.start_master(host)
        self.assertIn(without.wait(timeout=90), (1, 2))
        self.assertIn("--storage", without.log())

        # The same path, but on a disk of its own.
        host.run("mount", "-t", "tmpfs", "tmpfs", self.cluster.directory)
        apart = self.cluster.start_master(host, "--storage", self.cluster.directory)
        self.assertEqual(apart.wait(timeout=90), 1)
        self.assertIn("storage", apart.log())

        host.run("umount", self.cluster.directory)
        sharing = self.cluster.start_master(host, "--storage", self.cluster.directory)
        wait_for("it to be admitted", lambda: "standing by" in sharing.log())
        sharing.terminate()
        self.assertEqual(sharing.wait(timeout=90), 0)


if __name__ == "__main__":
    main()
