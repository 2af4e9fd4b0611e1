"""Train the generator as a Ray job. It takes the arguments of `fgray train`."""

from fgray.cli.main import main

if __name__ == "__main__":
    main("train")
