"""The figures. Each shows bins or thinned curves, so none holds a row of the data."""
