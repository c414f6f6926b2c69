"""Turns the caller's arrays and keywords into a job, and the job's results back."""
