"""The command line: a file per command. Heavy imports wait until a command runs."""
