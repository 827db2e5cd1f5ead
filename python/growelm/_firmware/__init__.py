"""A network as a C program: its constants, its code, and the bytes that they take."""
