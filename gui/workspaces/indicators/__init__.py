"""The Indicators tab: how did each plant do?"""
