"""What the tests on many hosts share: waiting, skipping, and their short and long forms."""

import atexit
import contextlib
import os
import signal
import sys
import time
import unittest
from collections.abc import Callable
from typing import ClassVar, NoReturn, TypeVar

from network import Network, why_no_hosts

T = TypeVar("T")

LONG = bool(os.environ.get("MILLRACE_LONG"))
# How often a fault is repeated, and for how many checkpoints' time it lasts.
ROUNDS, SPAN = (4, 20) if LONG else (1, 2)

SKIP_STATUS = 77


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + 90
    while not (found := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return found


def skip_if(*reasons: str | None) -> None:
    if any(reasons):
        raise unittest.SkipTest("; ".join(filter(None, reasons)))


class HostsTest(unittest.TestCase):
    """The cases of a class share one network. After a failure it shows the logs, and skips the rest."""

    network: ClassVar[Network]
    ipv6: ClassVar[bool] = False
    _spoiled: ClassVar[bool] = False

    @classmethod
    def setUpClass(cls) -> None:
        skip_if(why_no_hosts())
        cls.network = cls.enterClassContext(Network(cls.ipv6))
        atexit.register(cls.doClassCleanups)  # An interrupt makes unittest leave them out.
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(cls._show_logs)
            cls.set_up_hosts()
            on_failure.pop_all()

    @classmethod
    def set_up_hosts(cls) -> None:
        """Starts what the cases share."""

    def setUp(self) -> None:
        skip_if("an earlier failure left the cluster in an unknown state" if self._spoiled else None)

    def run(self, result: unittest.TestResult | None = None) -> unittest.TestResult | None:
        assert result
        before, start = len(result.failures + result.errors), time.monotonic()
        super().run(result)
        print(f"  {time.monotonic() - start:.1f} s", file=sys.stderr)
        if len(result.failures + result.errors) > before:
            type(self)._spoiled = True
            self._show_logs()
        return result

    @classmethod
    def _show_logs(cls) -> None:
        print(cls.network.logs(), file=sys.stderr)


def main() -> NoReturn:
    """Runs a file's cases. If any was skipped, so is the file in ctest's eyes."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding is what removes the hosts' files.
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else SKIP_STATUS if result.skipped else 0)
