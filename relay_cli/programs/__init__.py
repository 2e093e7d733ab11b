"""Programs: one tech lead, and work items that each run as an ordinary project."""
