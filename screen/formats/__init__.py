"""Every reader and writer of users' files, and the rule for saving them."""
