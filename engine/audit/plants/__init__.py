"""Plants' indicator values: what a cell holds, how tables are read, and which values are in doubt."""
