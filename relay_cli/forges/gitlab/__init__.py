"""GitLab, whose merge requests the rest of Relay calls pull requests."""
