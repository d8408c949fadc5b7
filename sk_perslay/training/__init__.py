"""The skorch net, its data set and iterator, checkpoints and accelerators."""
