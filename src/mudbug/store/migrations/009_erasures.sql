-- How often messages have been taken out of a workspace's memory. Every search index compares it with its own count.
CREATE TABLE erasures (
    workspace TEXT PRIMARY KEY,
    times INTEGER NOT NULL
);
