"""The one background process, which reads pull requests on a schedule and wakes whoever has work."""
