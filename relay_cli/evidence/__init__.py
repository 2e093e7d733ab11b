"""What a project's gates go by: its proof, its criteria, its review and its reproduced findings."""
