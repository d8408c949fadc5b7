"""One module for each source of graphs. Each gives the fields of `Graphs`, through `assemble`."""
