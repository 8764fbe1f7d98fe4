ALTER TABLE sessions ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;

CREATE TABLE passes (
    digest TEXT PRIMARY KEY,  -- of a sign-in link's code or of a browser's cookie, keyed by the gateway's token
    expires_at DOUBLE PRECISION NOT NULL
);
