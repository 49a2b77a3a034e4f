"""One run: one agent's episode in one world, with one seed."""
