"""What the filtrations, the features and the persistence steps share."""
