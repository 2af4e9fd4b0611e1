"""Judge a batch of texts as a Ray job. It takes the arguments of `fgray detect`."""

from fgray.cli.main import main

if __name__ == "__main__":
    main("detect")
