"""Waiting for a condition, never for a fixed time."""
import time

# Only a failing test waits this long, so it can be generous enough for a loaded machine.
TIMEOUT = 60


def wait_until(condition, what, timeout=TIMEOUT):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 2, 0.1)
    return value
