"""The engine turns the trials of many searches into as few fits as it can, and keeps every worker busy."""
