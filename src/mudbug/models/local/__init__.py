"""The built-in model, which runs in a child process."""
