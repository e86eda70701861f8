"""The Advisor tab: is something wrong, and what should I move?"""
