"""What every layer needs: errors, names, and reading and writing files. It loads nothing heavy."""
