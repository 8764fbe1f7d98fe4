"""HTTP, SSE, WebSocket, the OpenAI-compatible endpoint and OpenAPI."""
