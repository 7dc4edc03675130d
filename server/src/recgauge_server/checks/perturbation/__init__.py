"""Perturbations"""
