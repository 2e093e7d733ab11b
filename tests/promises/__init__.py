"""What released versions promised: the surface that programs use, and the files that users have stored."""
