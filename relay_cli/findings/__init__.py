"""What a review finds, and the rules for it. No I/O."""
