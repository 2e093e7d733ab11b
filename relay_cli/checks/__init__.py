"""Plan, run and judge a repository's checks, in checkouts that are ready for them. Needs no project."""
