"""Nearest neighbours, close pairs and core costs, by whichever search is quickest."""
