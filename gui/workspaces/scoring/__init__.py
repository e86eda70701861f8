"""The Scoring tab: who ranks where, why, and how firmly?"""
