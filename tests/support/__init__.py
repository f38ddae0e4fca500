"""What the end-to-end tests share: starting the program, reading its results, and reporting to CTest."""
