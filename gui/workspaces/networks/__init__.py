"""The Networks tab: which network, and how small can it be?"""
