"""Headless agent runs, and the log of them."""
