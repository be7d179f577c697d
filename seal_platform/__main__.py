from seal_platform.cli import main

main()
