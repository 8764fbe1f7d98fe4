"""Mudbug (小龙虾): a self-hosted personal AI assistant that you can leave running."""

__version__ = "0.1.0"
