from dlcg.cli import main

main(prog_name="dlcg")
