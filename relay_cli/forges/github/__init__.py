"""The one GitHub client. Nothing here approves, submits a review or merges."""
