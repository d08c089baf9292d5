"""Tables, figures and comparisons, from records. Each gives files as bytes, by name."""
