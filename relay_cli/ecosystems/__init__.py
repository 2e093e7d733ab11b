"""Languages and their tools, one file each."""
