"""The Python API. The command line calls it, and `import arena` offers it."""
