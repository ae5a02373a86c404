"""The stage that writes the page at the end of a sweep."""
