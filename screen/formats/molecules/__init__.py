"""Reading files of molecules."""
