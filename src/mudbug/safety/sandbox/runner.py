"""The sandbox as the rest of Mudbug uses it: `Sandbox.run(Job)`, or `start` for one in the background."""

import asyncio
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

import msgspec

import mudbug
from mudbug.config.live import Settings
from mudbug.core.errors import Forbidden, Unavailable
from mudbug.core.standing import GIT_CONFIG, NOTES, STANDING
from mudbug.files import serially
from mudbug.safety.egress import Proxy, Reach
from mudbug.safety.sandbox import tiers
from mudbug.safety.sandbox.keeper import Keeper
from mudbug.safety.sandbox.tiers import TIERS, Tier, View
from mudbug.tasks import Tasks

MAX_OUTPUT_BYTES = 10 * 2**20
RESTORE_SECONDS = 1
GIT_EVERY = 10  # of those checks, one also looks through the repositories
PACKAGES = ".packages"  # where pip installs, in the workspace
INHERITED = ("LANG", "LC_ALL", "TZ", "SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")

LIMITS = {
    "seconds": "It ran out of time (sandbox.seconds). Run long work with background=true.",
    "processes": "It started too many processes (sandbox.processes).",
    "memory_mb": "It used too much memory (sandbox.memory_mb).",
    "output": f"It printed more than {MAX_OUTPUT_BYTES >> 20} MB. Send its output to a file.",
    "mounts": "A prompt file was replaced while it ran, so it was ended to keep that file safe. Run it again.",
    "stop": "It was stopped.",
}


@dataclass(frozen=True, kw_only=True)
class Job:
    command: str  # for the shell
    workspace: Path
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()  # such as a skill's own folder
    environment: Mapping[str, str] = field(default_factory=dict)  # such as a skill's own secrets
    reach: Reach | None = None  # no network when absent
    seconds: float | None = None  # sandbox.seconds when absent
    tainted: bool = False  # untrusted content may be behind it, so the notes are read-only too
    unconfined: bool = False  # a person has agreed that it runs even where there is no sandbox


class Verdict(msgspec.Struct):
    status: int | None = None  # None if it was ended from outside
    limit: str | None = None


class Run:
    """One command, running or ended."""

    task: asyncio.Task[None]

    def __init__(self, job: Job) -> None:
        self.job = job
        self.proxy = Proxy(job.reach or Reach())
        self.output = bytearray()  # stdout and stderr together
        self.verdict = Verdict()
        self.restored: set[str] = set()
        self.stopping = asyncio.Event()

    @property
    def notes(self) -> list[str]:
        """What the sandbox did to it, each with the rule."""
        notes = [*self.proxy.refusals, *([LIMITS[self.verdict.limit]] if self.verdict.limit else [])]
        if self.restored:
            notes.append(
                f"Commands cannot change {', '.join(sorted(self.restored))}: put back, with any other version kept "
                "as .displaced-*."
            )
        return notes

    async def stop(self) -> None:
        """Returns when nothing of it is left."""
        self.stopping.set()
        await asyncio.wait([self.task])


class Sandbox:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._works: dict[str, bool] = {"none": True}
        self._runs: set[Run] = set()
        self._tasks = Tasks()
        self.keeper = Keeper(settings.home.state / "standing")
        self.keeper.recover()

    async def tier(self) -> str:
        """The one in use. Each is tried with a real command, once."""
        chosen = self._settings.config.sandbox.tier
        for name in TIERS if chosen == "auto" else [chosen]:
            if name not in self._works:
                with tempfile.TemporaryDirectory() as folder:
                    probe = Run(Job(command="true", workspace=Path(folder)))
                    await self._execute(probe, TIERS[name], [])
                self._works[name] = probe.verdict.status == 0
            if self._works[name]:
                return name
        return "none"

    async def run(self, job: Job) -> Run:
        """To its end. Cancelling this ends the command."""
        run = await self.start(job)
        try:
            await asyncio.shield(run.task)
        finally:
            await run.stop()
        return run

    async def start(self, job: Job) -> Run:
        if (tier := await self.tier()) == "none" and not job.unconfined:
            raise Forbidden(
                "There is no sandbox here, so each command needs a yes. `mudbug doctor` says how to get one."
            )
        run = Run(job)
        run.task = self._tasks.spawn(self._keep_standing(run, TIERS[tier]))
        self._runs.add(run)
        run.task.add_done_callback(lambda _: self._runs.discard(run))
        return run

    async def close(self) -> None:
        await asyncio.gather(*(run.stop() for run in self._runs))

    async def _keep_standing(self, run: Run, tier: Tier) -> None:
        workspace = run.job.workspace
        frozen, kept = _standing(workspace, (*STANDING, *(NOTES if run.job.tainted else ())), tier.freezes)
        async with AsyncExitStack() as held:
            for folder, paths in [(workspace, kept), *((granted, []) for granted in run.job.writable)]:
                await serially(partial(self.keeper.hold, folder, paths))
                held.push_async_callback(self._put_back, run, partial(self.keeper.release, folder))
            executing = asyncio.create_task(self._execute(run, tier, frozen))
            held.push_async_callback(asyncio.wait, [executing])
            held.callback(run.stopping.set)
            for check in count(1):  # other turns read them meanwhile, and the user may run git
                if (await asyncio.wait([executing], timeout=RESTORE_SECONDS))[0]:
                    break
                for folder in (workspace, *run.job.writable):
                    await self._put_back(run, partial(self.keeper.restore, folder, git=check % GIT_EVERY == 0))
        await executing

    async def _put_back(self, run: Run, restore: Callable[[], list[str]]) -> None:
        run.restored.update(await serially(restore))

    async def _execute(self, run: Run, tier: Tier, frozen: list[Path]) -> None:
        job, settings, limits = run.job, self._settings, self._settings.config.sandbox
        async with AsyncExitStack() as stack:
            private = Path(tempfile.mkdtemp(prefix="mudbug-"))
            stack.push_async_callback(asyncio.to_thread, shutil.rmtree, private, ignore_errors=True)
            (private / "tmp").mkdir()
            view = View(
                readable=[
                    *tiers.system_folders([settings.home.root, settings.home.shared, settings.workspace]),
                    *job.readable,
                ],
                writable=[job.workspace, *job.writable],
                frozen=frozen,
                scratch=private / "tmp",
                proxy=await _offer(run.proxy, tier, private, stack) if job.reach else None,
            )
            launch = tier.launch(view, [shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c", job.command])
            orders = {
                "argv": launch.argv,
                "landlock": launch.landlock,
                "environment": _environment(job, view),
                "folder": str(job.workspace),
                "private": str(private),
                "mounted": [*map(str, frozen)],
                "seconds": job.seconds or limits.seconds,
                "processes": limits.processes,
                "memory_mb": limits.memory_mb,
            }
            await _supervise(run, msgspec.json.encode(orders))


def _standing(workspace: Path, names: Sequence[str], freezes: bool) -> tuple[list[Path], list[Path]]:
    """Those to mount read-only, and, relative to the workspace, those to put back: a link or a gap takes no mount."""
    named = [workspace / name for name in names] + [workspace / GIT_CONFIG] * (workspace / GIT_CONFIG).exists()
    paths = [
        path
        for path in dict.fromkeys([*named, *(Path(os.path.realpath(p)) for p in named)])
        if workspace in path.parents
    ]
    frozen = [path for path in paths if freezes and path.exists() and path.resolve() == path]
    return frozen, [path.relative_to(workspace) for path in paths if path not in frozen]


async def _offer(proxy: Proxy, tier: Tier, private: Path, stack: AsyncExitStack) -> Path | int:
    if tier.own_network:
        stack.callback((await asyncio.start_unix_server(proxy.serve, private / "proxy")).close)
        return private / "proxy"
    server = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    stack.callback(server.close)
    port: int = server.sockets[0].getsockname()[1]
    return port


def _environment(job: Job, view: View) -> dict[str, str]:
    packages = job.workspace / PACKAGES
    system = "/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin"
    environment = {"LANG": "C.UTF-8"} | {name: os.environ[name] for name in INHERITED if name in os.environ}
    environment |= {
        "PATH": f"{tiers.PYTHON.parent}:{system}:{packages}/bin",
        "HOME": str(view.scratch),
        "TMPDIR": str(view.scratch),
        "PIP_TARGET": str(packages),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_ROOT_USER_ACTION": "ignore",
        "PYTHONPATH": f"{packages}:{sysconfig.get_path('purelib')}",  # Mudbug's own libraries read spreadsheets
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TEMPLATE_DIR": "",  # it would add sample hooks
    }
    if view.proxy:
        url = f"http://127.0.0.1:{view.proxy if isinstance(view.proxy, int) else tiers.BRIDGE_PORT}"
        environment |= dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), url)
    return environment | dict(job.environment)


class _Collector(asyncio.Protocol):
    def __init__(self, run: Run) -> None:
        self._run = run
        self.ended = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self._run.output += data[: MAX_OUTPUT_BYTES - len(self._run.output)]
        if len(self._run.output) == MAX_OUTPUT_BYTES:
            self._run.stopping.set()

    def connection_lost(self, _: Exception | None) -> None:
        self.ended.set()


async def _supervise(run: Run, orders: bytes) -> None:
    # A real pipe: the event loop's own are sockets, which `> /dev/stderr` cannot open.
    reading, writing = os.pipe()
    pipe, collector = await asyncio.get_running_loop().connect_read_pipe(
        lambda: _Collector(run), os.fdopen(reading, "rb")
    )
    try:
        warden = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-S", "-m", "mudbug.safety.sandbox.warden"),
            env={"PYTHONPATH": str(Path(mudbug.__file__).parent.parent)},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=writing,
            start_new_session=True,
        )
    finally:
        os.close(writing)
    assert warden.stdin and warden.stdout
    warden.stdin.write(orders + b"\n")
    lifeline, stopping = warden.stdin, asyncio.create_task(run.stopping.wait())
    stopping.add_done_callback(lambda _: lifeline.close())
    try:
        verdict = await warden.stdout.read()
        await warden.wait()
        await asyncio.wait([asyncio.create_task(collector.ended.wait())], timeout=1)  # off Linux, a daemon may hold it
    finally:
        stopping.cancel()
        pipe.close()
    if not verdict:
        raise Unavailable(f"The sandbox failed: {run.output[-500:].decode(errors='replace')}")
    run.verdict = msgspec.json.decode(verdict, type=Verdict)
    if len(run.output) == MAX_OUTPUT_BYTES:
        run.verdict.limit = "output"
