"""The experiments, a file each: a function from a lab to observations."""
