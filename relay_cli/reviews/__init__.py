"""Review someone else's pull request into a draft that the user submits."""
