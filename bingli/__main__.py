"""Run the command line as `python -m bingli`."""

from bingli.cli import main
from runkit.job import exit_finished_worker

if __name__ == "__main__":
    main()
    exit_finished_worker()
