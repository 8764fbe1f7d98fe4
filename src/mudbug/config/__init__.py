"""The typed settings, and reading, watching and editing config.toml."""
