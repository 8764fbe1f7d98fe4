from mudbug.cli.main import main

main()
