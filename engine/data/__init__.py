"""Plant data: reading exports, preparing them, and handing them to models."""
