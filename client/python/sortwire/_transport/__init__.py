"""Gets a job to a server and its results back."""
