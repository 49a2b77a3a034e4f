"""The file of a saved agent, and the state that goes into it."""
