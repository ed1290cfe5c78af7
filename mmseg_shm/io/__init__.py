"""Files as people and their tools save them: photos, labels and depth."""
