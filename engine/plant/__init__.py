"""What the plant is, and what it did: the description of its tags, and the record of their readings."""
