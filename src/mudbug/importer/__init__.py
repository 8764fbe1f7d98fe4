"""Moving in from OpenClaw. Its folder is only ever read."""
