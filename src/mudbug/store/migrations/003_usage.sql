CREATE TABLE usage (
    day TEXT NOT NULL,                 -- in the owner's zone
    at DOUBLE PRECISION NOT NULL,
    session TEXT NOT NULL,
    person TEXT NOT NULL,
    job TEXT NOT NULL,                 -- empty unless it was background work
    model TEXT NOT NULL,
    input INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    output INTEGER NOT NULL,
    usd DOUBLE PRECISION NOT NULL,
    unpriced_tokens INTEGER NOT NULL   -- uncached tokens of a hosted model whose price is unknown
);
CREATE INDEX usage_by_day ON usage (day);

-- The sums of `usage`, so that the check before each model call reads one row.
CREATE TABLE spend (
    day TEXT PRIMARY KEY,
    usd DOUBLE PRECISION NOT NULL,
    unpriced_tokens BIGINT NOT NULL,
    background_usd DOUBLE PRECISION NOT NULL,
    background_tokens BIGINT NOT NULL
);

CREATE TABLE budget_warnings (day TEXT PRIMARY KEY);
