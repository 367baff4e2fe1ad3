from mvaflow.cli import main

main()
