"""The lobster arena: a game of nested prediction. It shares no code and no data with the assistant."""

from mudbug.arena.agent import ClawAgent, Reply, State, Strategy
from mudbug.arena.parser import Intent, Reading, parse
from mudbug.arena.tree import Deed, Prediction

__all__ = ["ClawAgent", "Deed", "Intent", "Prediction", "Reading", "Reply", "State", "Strategy", "parse"]
