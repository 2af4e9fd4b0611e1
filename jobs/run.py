"""Do the whole run as a Ray job. It takes the arguments of `fgray run`."""

from fgray.cli.main import main

if __name__ == "__main__":
    main("run")
