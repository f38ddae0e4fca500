"""Runs a file's tests and tells CTest the outcome."""

import sys
import unittest
from typing import NoReturn

EXIT_SKIPPED = 77


def main() -> NoReturn:
    result = unittest.main(exit=False, verbosity=2).result
    for test, reason in result.skipped:
        print(f"SKIPPED {test.id().removeprefix('__main__.')}: {reason}")
    # A test counts as run even if it skips itself; a class that skips in setUpClass does not.
    skipped_tests = sum(isinstance(test, unittest.TestCase) for test, _ in result.skipped)
    if not result.wasSuccessful():
        sys.exit(1)
    if result.testsRun > skipped_tests:
        sys.exit(0)
    sys.exit(EXIT_SKIPPED if result.skipped else "no test was found")
