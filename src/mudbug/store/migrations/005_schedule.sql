CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    next_run DOUBLE PRECISION,
    body TEXT NOT NULL
);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    job TEXT NOT NULL,
    status TEXT NOT NULL,
    due_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    job_body TEXT  -- the job as it was, until the run is over: it may be removed meanwhile
);
CREATE INDEX runs_of_job ON runs (job, number);
CREATE INDEX runs_open ON runs (status) WHERE job_body IS NOT NULL;

-- What the heartbeat's checks have noticed. A key is announced once.
CREATE TABLE findings (
    key TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    found_at DOUBLE PRECISION NOT NULL,
    run TEXT
);

-- Named moments: when each check last ran, and until when the owner is not to be disturbed.
CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL
);

CREATE TABLE tasks (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    parent TEXT NOT NULL,
    cause TEXT NOT NULL,
    deadline DOUBLE PRECISION,  -- null once it has ended
    report TEXT,                -- the message that tells its parent of its outcome
    settled INTEGER NOT NULL DEFAULT 0,  -- its parent has answered that message
    body TEXT NOT NULL
);
CREATE INDEX tasks_of_parent ON tasks (parent, number);
CREATE INDEX tasks_of_cause ON tasks (cause);
CREATE INDEX tasks_running ON tasks (deadline) WHERE deadline IS NOT NULL;
