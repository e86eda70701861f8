"""The Compare tab: which model do I trust on unseen data?"""
