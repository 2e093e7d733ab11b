"""The phases of a stack, a file each."""
