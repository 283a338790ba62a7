"""What the system tests drive the real binary with."""
