"""Feishu, and Lark, which is the same at another address."""

from mudbug.channels.feishu.adapter import Feishu, Lark

__all__ = ["Feishu", "Lark"]
