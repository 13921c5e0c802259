"""Tables, figures and the report. Knows only stored files."""
