"""The process that stands outside one command, holds it to its limits, and leaves nothing of it running.

It reads its orders as a line of JSON. Its input closing, as it does however the gateway ends, means stop.
It starts for every command, so it imports little.
"""

import ctypes
import json
import os
import resource
import select
import signal
import sys
import time

LINUX = sys.platform == "linux"
CHECK_SECONDS = 0.05
MAX_FILE_BYTES = 2**32


def descendants(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        try:
            for thread in os.listdir(f"/proc/{parent}/task"):
                with open(f"/proc/{parent}/task/{thread}/children") as children:
                    found += map(int, children.read().split())
        except OSError:
            continue  # it has just ended
    return found[1:]


def megabytes(pid: int) -> float:
    try:
        with open(f"/proc/{pid}/status") as status:
            return sum(int(line.split()[1]) for line in status if line.startswith(("RssAnon", "RssShmem"))) / 1024
    except OSError:
        return 0


def threads_on_machine() -> int:
    with open("/proc/loadavg") as load:
        return int(load.read().split()[3].partition("/")[2])


def inodes(paths: list[str]) -> list[int]:
    return [os.lstat(path).st_ino if os.path.lexists(path) else 0 for path in paths]


class Warden:
    def __init__(self, line: bytes) -> None:
        self.orders = json.loads(line)
        self.mounted = inodes(self.orders["mounted"])
        self.deadline = time.monotonic() + self.orders["seconds"]

    def run(self) -> dict[str, object]:
        if LINUX:
            ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: what detaches itself still comes here
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        if not (child := os.fork()):
            self.become_command()
        try:
            return self.watch(child, woken)
        finally:
            self.end_all(child)
            if select.select([0], [], [], 0)[0]:  # the gateway may be gone, and so unable to tidy up
                import shutil

                shutil.rmtree(self.orders["private"], ignore_errors=True)

    def become_command(self) -> None:
        orders = self.orders
        try:
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            os.chdir(orders["folder"])
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
            if LINUX:  # a brake between two checks. The kernel counts all the user's threads against it
                limits[resource.RLIMIT_NPROC] = threads_on_machine() + 8 * orders["processes"]
            for kind, limit in limits.items():
                hard = resource.getrlimit(kind)[1]
                resource.setrlimit(kind, (limit if hard == resource.RLIM_INFINITY else min(limit, hard),) * 2)
            if orders["landlock"]:
                from mudbug.safety.sandbox.landlock import confine

                confine(**orders["landlock"])
            os.execve(orders["argv"][0], orders["argv"], orders["environment"])
        except BaseException as error:
            print(f"The command could not start: {error}", file=sys.stderr, flush=True)
        os._exit(126)

    def watch(self, child: int, woken: int) -> dict[str, object]:
        while True:
            ready, _, _ = select.select([0, woken], [], [], CHECK_SECONDS)
            if woken in ready:
                os.read(woken, 4096)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == child:
                    return {"status": os.waitstatus_to_exitcode(ended[1])}
            if limit := "stop" if 0 in ready else self.exceeded():
                return {"limit": limit}

    def exceeded(self) -> str | None:
        processes = descendants(os.getpid())
        if time.monotonic() > self.deadline:
            return "seconds"
        if len(processes) > self.orders["processes"]:
            return "processes"
        if sum(map(megabytes, processes)) > self.orders["memory_mb"]:
            return "memory_mb"
        # Replacing a file from outside, as editors do, lifts its read-only mount.
        return "mounts" if inodes(self.orders["mounted"]) != self.mounted else None

    def end_all(self, child: int) -> None:
        targets = [-child, *descendants(os.getpid())]
        while True:
            for target in targets:
                try:
                    os.kill(target, signal.SIGKILL)
                except OSError:
                    continue
            try:
                os.wait()
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            except ChildProcessError:
                return
            targets = descendants(os.getpid())


if __name__ == "__main__":
    verdict = json.dumps(Warden(sys.stdin.buffer.readline()).run())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    print(verdict)
