"""The Grey box tab: which equation explains it?"""
