"""Find, start and look at the application in a checkout."""
