"""Loading an exported folder and applying it to new rows, with no workflow and no training."""
