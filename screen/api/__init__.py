"""The classes and functions that users call, which join the parts below."""
