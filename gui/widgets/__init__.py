"""Plots, tables, forms and banners that the tabs share."""
