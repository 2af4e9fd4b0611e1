"""Write articles for a batch of claims as a Ray job. It takes the arguments of `fgray generate`."""

from fgray.cli.main import main

if __name__ == "__main__":
    main("generate")
