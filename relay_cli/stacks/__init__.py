"""Ship a goal as a stack of pull requests, each an ordinary project based on the one below."""
