CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL,
    call TEXT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    body TEXT NOT NULL,
    decision TEXT,  -- null while it is open
    decided_by TEXT NOT NULL DEFAULT '',
    UNIQUE (session, call)
);
CREATE INDEX approvals_open ON approvals (session) WHERE decision IS NULL;

CREATE TABLE grants (
    person TEXT NOT NULL,
    session TEXT NOT NULL,  -- empty for always
    permission TEXT NOT NULL,
    PRIMARY KEY (person, session, permission)
);

CREATE TABLE pairings (
    identity TEXT PRIMARY KEY,
    code TEXT NOT NULL,
    name TEXT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL
);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at DOUBLE PRECISION NOT NULL,
    who TEXT NOT NULL,
    session TEXT NOT NULL,
    tool TEXT NOT NULL,
    summary TEXT NOT NULL,
    decision TEXT NOT NULL,
    outcome TEXT NOT NULL
);
