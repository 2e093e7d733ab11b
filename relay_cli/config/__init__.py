"""The user's and the repository's settings."""
