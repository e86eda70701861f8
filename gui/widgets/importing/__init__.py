"""The preview through which every tab imports plant data."""
