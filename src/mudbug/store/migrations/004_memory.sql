-- The messages that belong to a workspace's memory. Their text is in `events`.
CREATE TABLE said (
    id INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    kind TEXT NOT NULL,       -- 'said' by a person, a 'reply', a reply that rests on 'hearsay', or 'forgotten'
    at DOUBLE PRECISION NOT NULL
);
CREATE INDEX said_by_workspace ON said (workspace, id);

CREATE TABLE consolidations (
    workspace TEXT PRIMARY KEY,
    session TEXT NOT NULL,    -- of the latest turn, as is the sender
    sender TEXT NOT NULL,
    active_at DOUBLE PRECISION NOT NULL,
    tried_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    done_at DOUBLE PRECISION NOT NULL DEFAULT 0
);
