"""Plain files under Relay's home: paths, locks, atomic writes and logs. It must be quick to import."""
