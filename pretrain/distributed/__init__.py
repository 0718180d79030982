"""Devices, processes and the exchange of gradients."""
