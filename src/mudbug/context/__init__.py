"""What the model is sent: the system prompt, the history and the tools."""
