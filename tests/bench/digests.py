"""Checking programs that print `ROWS DIGEST` lines, one for each task, which add up."""

from commands import Run
from errors import BenchError
from measure import Contender

Digest = tuple[int, int]


def digest_of(result: Run) -> Digest:
    numbers = [int(word) for word in result.stdout.split()]
    if not numbers:
        raise BenchError("it printed no digest")
    return sum(numbers[0::2]) % 2**64, sum(numbers[1::2]) % 2**64


def checked(expected: Digest, contender: Contender) -> Contender:
    def run() -> Run:
        result = contender()
        if (found := digest_of(result)) != expected:
            raise BenchError(f"the rows and their digest are {found}, not {expected}")
        return result

    return run
