"""Users' files of molecules, streamed as rows of text."""
