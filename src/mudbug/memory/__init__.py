"""What the assistant remembers: notes, their index, recall, and the history of each workspace."""
