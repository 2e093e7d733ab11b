"""Live interactive agents. `relay hook` imports this package, so this file stays empty."""
