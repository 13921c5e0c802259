"""Writing a model or an eraser as a folder, with its card and for other runtimes."""
