"""Take a project through its phases."""
