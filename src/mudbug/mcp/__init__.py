"""The Model Context Protocol. Only `link` imports the SDK, which is large."""
