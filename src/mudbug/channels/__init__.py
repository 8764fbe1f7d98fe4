"""Chat platforms. Each adapter registers under the `mudbug.channels` entry point."""
