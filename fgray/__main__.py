from fgray.cli.main import main

main()
