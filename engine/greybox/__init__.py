"""Grey-box equations: their terms, their fitting and the genetic search."""
