"""Excel workbooks and model export."""
