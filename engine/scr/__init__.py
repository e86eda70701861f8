"""The SCR or SNCR, from its own tags and the balance of ammonia and NOx. It needs no model."""
