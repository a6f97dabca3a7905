"""The RC car of TARC, which parks in reverse."""
