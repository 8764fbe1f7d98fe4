"""One module a tool family. Each registers under the `mudbug.tools` entry point."""
