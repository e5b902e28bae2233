from rtifmt.cli.main import main

main()
