"""The sources of molecules that a job can screen."""
