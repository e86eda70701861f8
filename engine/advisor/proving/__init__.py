"""What a change has achieved, and what the advice would have saved."""
