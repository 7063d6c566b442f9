from trackproof.cli.main import CommandPackage

command = CommandPackage("trackproof.cli.bench", name="bench", help="Run one of the benchmarks.")
