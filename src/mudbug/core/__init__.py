"""Messages, events, the ports and the turn loop. Imports nothing else of Mudbug."""
