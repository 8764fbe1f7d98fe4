ALTER TABLE sessions ADD COLUMN wrote_at DOUBLE PRECISION NOT NULL DEFAULT 0;  -- when a person last did

ALTER TABLE outbox ADD COLUMN chat TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN turn TEXT NOT NULL DEFAULT '';  -- of a reply, which takes its preview's place
ALTER TABLE outbox ADD COLUMN buttons TEXT NOT NULL DEFAULT '[]';
ALTER TABLE outbox ADD COLUMN number INTEGER NOT NULL DEFAULT 0;  -- of its first part
ALTER TABLE outbox ADD COLUMN tried_at DOUBLE PRECISION NOT NULL DEFAULT 0;  -- the first attempt that is in doubt
CREATE INDEX outbox_by_chat ON outbox (channel, chat, id) WHERE error IS NULL;

CREATE TABLE arrivals (
    id INTEGER PRIMARY KEY,
    channel TEXT NOT NULL,
    account TEXT NOT NULL,
    chat TEXT NOT NULL,
    message TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    body TEXT,  -- null once it has been dealt with; the row stays, to recognise a repeat
    UNIQUE (channel, account, chat, message)
);
CREATE INDEX arrivals_waiting ON arrivals (channel, chat, id) WHERE body IS NOT NULL;
CREATE INDEX arrivals_by_time ON arrivals (channel, at);

CREATE TABLE channel_notes (
    channel TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    expires_at DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (channel, name)
);

CREATE TABLE overheard (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    message TEXT NOT NULL,
    sender TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    reply_to TEXT,
    calls_owner INTEGER NOT NULL,
    told INTEGER NOT NULL,  -- the model has had it
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX overheard_by_session ON overheard (session, id);
