"""Find out by experiment whether a change's tests prove it. Needs a repository, and no project."""
