"""Programs that break a limit, with the failure that each must end in. All stop by themselves."""

from textwrap import dedent

import pytest

from arena.entries.failures import EntryFailedError
from tests.arena.agents.support import python

LIMITS = {"memory_mb": 64, "processes": 12, "disk_mb": 48, "output_mb": 1, "reply_mb": 1}
HOLD = "held = b'x' * ({} << 20)\ntime.sleep(20)"

CASES = {
    "crash": ("crashed", "raise RuntimeError('no')"),
    "early exit": ("crashed", "pass"),
    "suicide": ("crashed", "os.kill(os.getpid(), 15)"),
    "claim to be the engine": ("crashed", "os._exit(125)"),
    "loop": ("timed_out", "end = time.time() + 20\nwhile time.time() < end: pass"),
    "silence": ("timed_out", "time.sleep(20)"),
    "closed pipe": ("timed_out", "os.close(0); os.close(1); time.sleep(20)"),
    "trickle": ("timed_out", "for _ in range(400): os.write(1, b' '); time.sleep(0.05)"),
    "flood": ("too_much_output", "os.write(2, bytes(3 << 20)); time.sleep(20)"),
    "huge reply": ("too_much_output", "print('x' * (2 << 20))"),
    "disk filler": (
        "too_much_output",
        "for name in range(60): open(f'/tmp/{name}', 'wb').write(bytes(1 << 20))\n"
        "time.sleep(5); print()",
    ),
    "fork bomb": (
        "crashed",
        """
        for _ in range(40):
            if not os.fork():
                os.setsid(); time.sleep(20); os._exit(0)
        print()
        """,
    ),
    "memory hog": ("out_of_memory", HOLD.format(100)),
    "one huge allocation": ("out_of_memory", HOLD.format(1000)),
    "memory across processes": ("out_of_memory", "os.fork(); os.fork()\n" + HOLD.format(25)),
    "memory in files": (
        "out_of_memory",
        "for name in range(40): open(f'/tmp/{name}', 'wb').write(bytes(1 << 20))\n"
        + HOLD.format(35),
    ),
}


def outcome(case, mark="", **options):
    """Return the failure that a case ends in."""
    expected, source = CASES[case]
    seconds = 0.2 if expected == "timed_out" else 10
    program = f"import os, time  # {mark}\n{dedent(source)}"
    # Files count as memory too, so the disk must fill well before that runs out.
    limits = LIMITS | {"disk_mb": 8} if case == "disk filler" else LIMITS
    with pytest.raises(EntryFailedError) as caught, python(program, limits, **options) as child:
        child.receive_line(seconds)
    return caught.value.failure
