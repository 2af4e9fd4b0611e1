"""Build an index as a Ray job. It takes the arguments of `fgray index`."""

from fgray.cli.main import main

if __name__ == "__main__":
    main("index")
