"""Jobs, their runs, and subagents' tasks."""

from msgspec import Struct

from mudbug.api import schedule as api
from mudbug.api.chat import Limit
from mudbug.core.errors import NotFound
from mudbug.core.scope import LOCAL_OWNER, session_key
from mudbug.schedule.jobs import Jobs
from mudbug.schedule.runs import HEARTBEAT
from mudbug.schedule.scheduler import Scheduler
from mudbug.server.routing import Call, Routes
from mudbug.store import schedule, tasks
from mudbug.store.database import Database

routes = Routes()


class RunsQuery(Struct):
    job: str | None = None
    limit: Limit = 50


class TasksQuery(Struct):
    session: str | None = None
    limit: Limit = 50


@routes("GET", "/api/jobs")
async def list_jobs(call: Call) -> api.Jobs:
    """The soonest first. The heartbeat can be run, paused and resumed like any job."""
    jobs = {job.id: job for job in await schedule.jobs(call[Database])}
    heartbeat = jobs.pop(HEARTBEAT, None)
    return api.Jobs(list(jobs.values()), heartbeat, call[Scheduler].running)


@routes("POST", "/api/jobs", status=201)
async def add(call: Call, body: api.JobSpec) -> api.Job:
    """It runs with the owner's rights, or a group's if `session` is one."""
    group = body.session is not None and session_key(body.session).split(":")[1] == "-"
    return await call[Jobs].add(await call[Jobs].draft(body, LOCAL_OWNER, group=group))


@routes("POST", "/api/jobs/{id}/pause")
async def pause(call: Call, id: str) -> api.Job:
    """A paused job has no due times."""
    return await call[Jobs].pause(id)


@routes("POST", "/api/jobs/{id}/resume")
async def resume(call: Call, id: str) -> api.Job:
    """From now on, with its failures forgotten."""
    return await call[Jobs].resume(id)


@routes("POST", "/api/jobs/{id}/run", status=202)
async def run_now(call: Call, id: str) -> api.Run:
    """Its schedule stays as it is."""
    return await call[Jobs].run_now(id)


@routes("DELETE", "/api/jobs/{id}")
async def remove(call: Call, id: str) -> api.Job:
    """Its runs stay on record."""
    return await call[Jobs].remove(id)


@routes("GET", "/api/runs")
async def list_runs(call: Call, query: RunsQuery) -> api.Runs:
    """Runs and skips, the latest first."""
    return api.Runs(await schedule.runs(call[Database], query.job, query.limit))


@routes("GET", "/api/runs/{id}")
async def run(call: Call, id: str) -> api.Run:
    """One run."""
    if found := await schedule.run(call[Database], id):
        return found
    raise NotFound(f"There is no run {id}. /api/runs lists them.")


@routes("GET", "/api/tasks")
async def list_tasks(call: Call, query: TasksQuery) -> api.Tasks:
    """Subagents' tasks, the latest first."""
    return api.Tasks(await tasks.recent(call[Database], query.session and session_key(query.session), query.limit))
