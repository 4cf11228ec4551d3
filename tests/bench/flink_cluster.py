"""A standalone Flink cluster on loopback, started without Flink's scripts, which the conda package lacks."""

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import commands
import data
from commands import Command, Run
from counts import WordCounter
from errors import BenchError
from flink_install import Flink
from layout import temporary_directory
from options import PARALLELISM

LOOPBACK = "127.0.0.1"

_JOB_MANAGER = "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint"
_TASK_MANAGER = "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
_CLIENT = "org.apache.flink.client.cli.CliFrontend"
_MEMORY_CALCULATOR = "org.apache.flink.runtime.util.bash.BashJavaUtils"

_JVM_FLAGS = [
    "-XX:+UseTransparentHugePages",
    "-XX:+UseParallelGC",  # The word count measures about 5% faster with it than with G1.
    "-Djava.net.preferIPv4Stack=true",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.lang", "java.nio", "java.util")),
]


class FlinkCluster:
    """A JobManager and one TaskManager per task. Make one with `running_flink`."""

    def __init__(self, flink: Flink, directory: Path) -> None:
        self._flink = flink
        self._directory = directory
        self._jobs = flink.compile_jobs(directory)
        self._daemons: dict[Path, subprocess.Popen[bytes]] = {}  # By log file.
        rpc_port, self._rest_port = _free_ports(2)
        settings = _settings(directory, rpc_port, self._rest_port)
        (directory / "config.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))

    def start(self, lifetime: contextlib.ExitStack) -> None:
        job_manager = self._daemon_command(_JOB_MANAGER, "GET_JM_RESOURCE_PARAMS")
        task_manager = self._daemon_command(_TASK_MANAGER, "GET_TM_RESOURCE_PARAMS")
        for index, command in enumerate([job_manager] + [task_manager] * PARALLELISM):
            log = self._directory / f"daemon-{index}.log"
            with log.open("wb") as out:
                self._daemons[log] = lifetime.enter_context(commands.started(command, out, out))
        commands.wait_until(self._is_ready, "Flink's TaskManagers to register")

    def daemon_pids(self) -> list[int]:
        return [daemon.pid for daemon in self._daemons.values()]

    def counter(self, checkpoint_interval_ms: int | None = None) -> WordCounter:
        interval = [] if checkpoint_interval_ms is None else [str(checkpoint_interval_ms)]
        # Flink's line reader does not split a file, so it gets one per task.
        return lambda source, output: self.submit("WordCount", data.divided(source, PARALLELISM), output, *interval)

    def submit(self, job_class: str, *arguments: str | Path) -> Run:
        """Times a job from the client's start to the job's end.

        An attached client polls with pauses of up to 2 s, and polling faster costs the JobManager CPU. Neither should
        count against Flink, so the harness watches for the archive that the JobManager writes when a job ends.
        """
        start = time.perf_counter()
        client = commands.run([*self._java(), _CLIENT, "run", "--detached", "--class", job_class, self._jobs,
                               *arguments], {"FLINK_CONF_DIR": str(self._directory)})
        announcement = re.search(r"JobID (\w+)", client.stdout)
        if announcement is None:
            raise BenchError(f"Flink's client named no job\n{commands.tail(client.stdout)}")
        job = announcement[1]
        commands.wait_until(lambda: self._has_ended(job), "Flink's job to end", commands.TIMEOUT_SECONDS)
        seconds = time.perf_counter() - start
        self._require_success(job)
        return Run(seconds)

    def _java(self) -> Command:
        return ["java", *_JVM_FLAGS, "-cp", self._flink.class_path]

    def _daemon_command(self, main_class: str, memory_query: str) -> Command:
        class_path = f"{self._flink.home / 'bin' / 'bash-java-utils.jar'}{os.pathsep}{self._flink.class_path}"
        answer = commands.run(["java", "-cp", class_path, _MEMORY_CALCULATOR, memory_query,
                               "--configDir", self._directory])
        jvm_flags, settings = re.findall(r"BASH_JAVA_UTILS_EXEC_RESULT:(.*)", answer.stdout)
        return [*self._java(), *jvm_flags.split(), main_class, "--configDir", self._directory, *settings.split()]

    def _is_ready(self) -> bool:
        self._require_daemons()
        try:
            return bool(self._get("/overview").get("slots-available") == PARALLELISM)
        except OSError:
            return False

    def _has_ended(self, job: str) -> bool:
        self._require_daemons()
        return (self._directory / "archive" / job).exists()

    def _require_success(self, job: str) -> None:
        state = self._get(f"/jobs/{job}/status")["status"]
        if state != "FINISHED":
            history = self._get(f"/jobs/{job}/exceptions")["exceptionHistory"]["entries"]
            raise BenchError(f"Flink's job is {state}\n" + "".join(entry["stacktrace"] for entry in history[:1]))

    def _require_daemons(self) -> None:
        for log, daemon in self._daemons.items():
            if daemon.poll() is not None:
                raise BenchError(f"a Flink daemon ended\n{commands.tail(log.read_text(errors='replace'))}")

    def _get(self, path: str) -> Any:
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self._rest_port, timeout=60)) as connection:
            connection.request("GET", path)
            return json.load(connection.getresponse())


@contextlib.contextmanager
def running_flink(flink: Flink | None) -> Iterator[FlinkCluster | None]:
    """Yields None when Flink was not asked for."""
    if flink is None:
        yield None
        return
    with temporary_directory() as directory, contextlib.ExitStack() as lifetime:
        cluster = FlinkCluster(flink, directory)
        cluster.start(lifetime)
        yield cluster


def _settings(directory: Path, rpc_port: int, rest_port: int) -> dict[str, object]:
    """Ports that are not named here are chosen by the system."""
    return {
        "jobmanager.bind-host": LOOPBACK,
        "jobmanager.rpc.address": LOOPBACK,
        "jobmanager.rpc.port": rpc_port,
        "jobmanager.memory.process.size": "1600m",
        "jobmanager.archive.fs.dir": (directory / "archive").as_uri(),
        "rest.address": LOOPBACK,
        "rest.bind-address": LOOPBACK,
        "rest.port": rest_port,
        "web.submit.enable": "false",
        "web.tmpdir": directory,
        "taskmanager.bind-host": LOOPBACK,
        "taskmanager.host": LOOPBACK,
        "taskmanager.numberOfTaskSlots": 1,
        "taskmanager.memory.process.size": "2g",
        "taskmanager.memory.managed.size": "0m",  # Heap state does not use it, so the heap gets its share.
        "parallelism.default": PARALLELISM,
        "state.backend.type": "hashmap",
        "restart-strategy.type": "none",  # A failure must not pass for a slow run.
        "execution.checkpointing.dir": (directory / "checkpoints").as_uri(),
        "io.tmp.dirs": directory,
    }


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as held:  # All are held at once, so that they differ.
        ports = [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]
    return ports
