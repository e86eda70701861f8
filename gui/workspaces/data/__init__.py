"""The Data tab: what is in my export, and which of it can be trusted?"""
