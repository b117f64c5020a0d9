"""Roles, profile bits, thinning and the estimators of exposure."""
