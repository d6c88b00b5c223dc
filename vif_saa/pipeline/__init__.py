"""Stamped frames in, fused frames and status out, with no clock, threads or ROS of its own."""
