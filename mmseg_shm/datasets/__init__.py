"""The registered data sets, their splits and their transforms."""
