"""The desktop client: Qt on top of the typed client. It runs on Windows too, so nothing here needs POSIX."""
