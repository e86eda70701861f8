"""Why a tag was high or low: in a period, or for a group of rows. It needs no trained model."""
