"""E-mail."""

from mudbug.channels.mail.adapter import Email

__all__ = ["Email"]
