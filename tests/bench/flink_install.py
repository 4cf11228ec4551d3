"""Finding or fetching Flink's jars, and compiling the jobs against them."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import commands
from errors import BenchError
from layout import HARNESS

VERSION = "2.2.0"
PACKAGE = f"apache-flink-libraries={VERSION}"


@dataclass(frozen=True)
class Flink:
    """A directory with Flink's `lib/` and `bin/bash-java-utils.jar`."""

    home: Path
    version: str

    @property
    def class_path(self) -> str:
        """Only the jars that the jobs need, since the table and Scala ones would slow Flink's start."""
        patterns = ["flink-connector-files-*.jar", "log4j-*.jar", "flink-dist-*.jar"]
        return os.pathsep.join(str(jar) for pattern in patterns for jar in sorted(self.home.glob(f"lib/{pattern}")))

    def compile_jobs(self, directory: Path) -> Path:
        """Builds a jar of the jobs in `directory`."""
        classes, jar = directory / "classes", directory / "jobs.jar"
        commands.run(["javac", "-Xlint:all", "-Werror", "-proc:none", "-cp", self.class_path, "-d", classes,
                      *sorted(HARNESS.glob("flink/*.java"))])
        commands.run(["jar", "--create", "--file", jar, "-C", classes, "."])
        return jar


def default_directory() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "millrace-bench" / f"flink-{VERSION}"


def find_flink(directory: Path) -> Flink:
    """Finds Flink anywhere under `directory`. The default directory is filled on first use."""
    for tool in ("java", "javac", "jar"):
        if shutil.which(tool) is None:
            raise BenchError(f"--flink needs `{tool}`: install a JDK, such as Debian's openjdk-17-jdk-headless")
    if directory == default_directory() and not directory.exists():
        _install(directory)
    jar = next(directory.resolve().rglob("lib/flink-dist-*.jar"), None)
    if jar is None:
        raise BenchError(f"there is no lib/flink-dist-*.jar under {directory}")
    return Flink(jar.parents[1], jar.stem.removeprefix("flink-dist-"))


def _install(directory: Path) -> None:
    if shutil.which("micromamba") is None:
        raise BenchError(f"--flink needs `micromamba` to fetch {PACKAGE} from conda-forge: "
                         "install it, or name an unpacked Flink with --flink DIR")
    print(f"Installing {PACKAGE} in {directory}", file=sys.stderr)
    try:
        # The package depends on Python, which the jars do not need.
        commands.run(["micromamba", "create", "--yes", "--prefix", directory, "--no-deps",
                      "--override-channels", "--channel", "conda-forge", PACKAGE])
    except BaseException:
        shutil.rmtree(directory, ignore_errors=True)  # Half an installation would pass for a whole one.
        raise
