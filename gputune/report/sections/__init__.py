"""The sections of the page. Each module turns a run into blocks."""
