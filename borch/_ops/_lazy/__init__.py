"""Op code that loads on first use, because few notebooks need it."""
