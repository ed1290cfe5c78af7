"""An inspector's decisions on the findings."""
