"""OneBot 11, the protocol of unofficial QQ clients."""

from mudbug.channels.onebot.adapter import OneBot

__all__ = ["OneBot"]
