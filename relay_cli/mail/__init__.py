"""Messages between people, agents and Relay."""
