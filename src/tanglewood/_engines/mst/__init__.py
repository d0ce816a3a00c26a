"""The minimum spanning forest of a metric. Every algorithm here gives the same one."""
