"""What every part of the engine shares: errors, progress, arrays, fingerprints and safe writing."""
