"""Private plumbing that every folder may use. It knows nothing of graphs, networks or bounds."""
