"""The audit workbook, and the Excel template for plants' values."""
