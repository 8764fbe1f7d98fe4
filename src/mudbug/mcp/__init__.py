"""The Model Context Protocol. Only `link` and `offer` import the SDK, which is large."""
