-- Times are seconds since the epoch.

CREATE TABLE sessions (
    key TEXT PRIMARY KEY,
    lane TEXT NOT NULL,
    situation TEXT NOT NULL,
    title TEXT NOT NULL DEFAULT '',
    language TEXT NOT NULL DEFAULT 'en',
    address TEXT NOT NULL DEFAULT 'null',
    settings TEXT NOT NULL DEFAULT '{}',
    created_at DOUBLE PRECISION NOT NULL,
    updated_at DOUBLE PRECISION NOT NULL,
    last_seq INTEGER NOT NULL DEFAULT 0,
    turn_seq INTEGER NOT NULL DEFAULT 0,
    writer INTEGER NOT NULL DEFAULT 0,
    context_seq INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sessions_by_time ON sessions (updated_at);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    type TEXT NOT NULL,
    aside INTEGER NOT NULL,   -- written beside the running turn, by a command that skips the queue
    visible INTEGER NOT NULL, -- a message that people see
    body TEXT NOT NULL,
    UNIQUE (session, seq)
);

CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    message TEXT NOT NULL,    -- the turn id that the sender is given
    session TEXT NOT NULL,
    dedupe TEXT,
    mode TEXT NOT NULL,       -- a queue mode, 'command', or 'aside' for a command that skips the queue
    turn TEXT,                -- the turn that has taken it
    stopped_by TEXT,
    after_seq INTEGER NOT NULL,
    received_at DOUBLE PRECISION NOT NULL,
    body TEXT                 -- null once answered: the transcript has it then
);
CREATE UNIQUE INDEX inbox_dedupe ON inbox (session, dedupe) WHERE dedupe IS NOT NULL;
CREATE INDEX inbox_unanswered ON inbox (session, id) WHERE body IS NOT NULL;
CREATE INDEX inbox_stops ON inbox (stopped_by) WHERE stopped_by IS NOT NULL;

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    session TEXT NOT NULL,
    channel TEXT NOT NULL,
    address TEXT NOT NULL,
    text TEXT NOT NULL,
    parts TEXT,                           -- fixed before the first is sent
    sent INTEGER NOT NULL DEFAULT 0,      -- parts that the platform has taken
    in_doubt INTEGER NOT NULL DEFAULT 0,  -- attempts at the next part whose outcome is unknown
    error TEXT,                           -- set when it has been given up
    created_at DOUBLE PRECISION NOT NULL
);
CREATE INDEX outbox_waiting ON outbox (channel, id) WHERE error IS NULL;

CREATE TABLE cursors (
    channel TEXT PRIMARY KEY,
    position TEXT NOT NULL
);
