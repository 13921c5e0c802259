"""The study of a user's table: its inspection, its default settings and its file."""
