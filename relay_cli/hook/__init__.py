"""What an agent runs at each of its events, and the guard. It must start quickly, so it imports next to nothing."""
