"""Run the command line as `python -m bingli`."""

from bingli.cli import main

if __name__ == "__main__":
    main()
