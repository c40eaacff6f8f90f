"""Draws a result folder as one HTML page. It computes nothing, and needs no solver."""
