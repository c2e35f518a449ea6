"""`python -m errband`."""

from errband.cli.main import main

main()
