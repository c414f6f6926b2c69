"""Keys that are not an array of numbers: text, objects, and the columns of pandas, Polars and Arrow."""
