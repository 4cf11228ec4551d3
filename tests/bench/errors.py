"""The one failure that the harness reports without a traceback."""


class BenchError(Exception):
    """A benchmark could not run, or a program gave a wrong result."""
