"""The shapes that cross the HTTP API, shared by the server and the client."""
