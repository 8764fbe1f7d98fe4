"""Running for years: the service, logs, metrics, backups and retention."""
