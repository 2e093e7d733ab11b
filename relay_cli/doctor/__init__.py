"""Find out what is wrong with a machine or a repository, and mend it."""
