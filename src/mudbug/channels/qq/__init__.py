"""QQ's official bot platform."""

from mudbug.channels.qq.adapter import QQ

__all__ = ["QQ"]
