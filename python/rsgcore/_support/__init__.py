"""What every other package needs: arguments, arrays, errors, optional packages and threads."""
