import fcntl
import os
import time


def total(inputs):
    """Behaves as traced.sh does."""
    runner, path = os.getppid(), os.environ["TRACE"]
    with open(f"{path}.2.lock", "w") as lock, open(path, "a", buffering=1) as trace:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("overlap", file=trace)
        print("2", file=trace)
        time.sleep(0.01)
        if os.getppid() != runner:
            time.sleep(10)
    return {"total": sum(inputs["m"])}
