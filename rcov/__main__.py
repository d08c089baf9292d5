from rcov.cli import main

main()
