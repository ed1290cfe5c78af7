"""What a command does across packages."""
