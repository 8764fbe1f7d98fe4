"""Slides and diagrams: a source file is the state, and these draw it."""
