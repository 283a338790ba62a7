import os
import time

# Only a test that is failing waits this long.
PATIENCE = int(os.environ.get("REEVE_TEST_PATIENCE", 60))


def until(condition):
    """Returns the first true value of `condition`, for what the server shows but does not signal."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value
