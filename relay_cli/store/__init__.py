"""Plain files under Relay's home: paths, locks, atomic writes and logs. The standard library alone."""
