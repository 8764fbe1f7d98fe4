"""Work while the owner is away: cron jobs, the heartbeat and webhooks."""
