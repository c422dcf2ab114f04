"""A fault of QEMU's when its CPUs run in parallel, which `perf stat` shows too.

QEMU lets go of its lock halfway through a return from an exception. If its timer for counter overflows fires
just then, that CPU's counters are zeroed, and the kernel sees each leap forward by up to 2^31. The timer
fires every two seconds for each open counter, so a test should keep one open on a CPU, not two.
"""
import functools
import warnings

TRIES = 3


class CounterJumped(AssertionError):
    pass


def expect_no_jump(cycles, time_ns, tolerance):
    if cycles > (1 + tolerance) * time_ns:
        raise CounterJumped(f"{cycles} cycles in {time_ns} ns, at 1 GHz")


def repeated_after_a_jump(test):
    """Runs a test again if `expect_no_jump` failed in it, and for no other failure.

    Counting that is too high every time still fails. Fixtures are not made again, so a test that reads a
    daemon's totals must start that daemon itself.
    """
    @functools.wraps(test)
    def repeat(*args, **kwargs):
        for _ in range(TRIES - 1):
            try:
                return test(*args, **kwargs)
            except CounterJumped as jump:
                warnings.warn(f"{test.__name__} is run again after {jump}")
        return test(*args, **kwargs)

    return repeat
