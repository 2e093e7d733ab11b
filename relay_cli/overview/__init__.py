"""What waits on the person, across every feature."""
