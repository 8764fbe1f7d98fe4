"""Several stateless nodes on PostgreSQL, DBOS and Redis. Imported only when `[cluster]` is set."""
