"""Run one thing on the base and on the present work, and say how the two differ."""
