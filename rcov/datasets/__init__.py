"""One reader for each data set and annotation format."""
