import subprocess
import time


def ends_soon(pid):
    """A zombie has ended: in a container there may be nobody to collect it."""
    deadline = time.monotonic() + 5
    while time.monotonic() < deadline:
        listing = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True)
        if listing.stdout.strip()[:1] in (b"", b"Z"):
            return True
        time.sleep(0.01)
    return False


def wait_for_text(path, process):
    deadline = time.monotonic() + 120
    while not (path.exists() and path.read_text()):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.05)
