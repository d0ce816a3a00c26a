"""The tree of a forest's merges, and its cuts, paths and selections.

docs/internals/tree.md is the guide. Two trees are in play. The *forest* is a spanning forest, whose
vertices are the items. The *tree* is its dendrogram, whose leaves are the items. In the tree a node
always comes before its parent, so a rising loop over the nodes goes up, and a falling one down.
"""
