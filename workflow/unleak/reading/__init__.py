"""Reading the tables and vectors that users bring."""
