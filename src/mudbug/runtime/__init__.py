"""The way of a message: inbox, lanes, turns, chat commands and outbox."""
