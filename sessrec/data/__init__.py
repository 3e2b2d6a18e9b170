"""Click logs: reading, splitting, and the arrays that everything else works on."""
