"""Simulated exams, with their true values."""

from nedelsky.simulation.exam import Simulation, simulate

__all__ = ["Simulation", "simulate"]
