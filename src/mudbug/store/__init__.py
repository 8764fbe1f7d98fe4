"""The SQL and its migrations."""
