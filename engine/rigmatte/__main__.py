from rigmatte.cli import main

main()
