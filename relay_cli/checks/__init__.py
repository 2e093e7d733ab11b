"""Plan, run and judge a repository's checks. Needs no project."""
