from dlcg.cli import main

main()
