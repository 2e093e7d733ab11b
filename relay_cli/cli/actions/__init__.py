"""What a launcher does for its agent, a module for each feature. `cli.handlers` names them for requests."""
