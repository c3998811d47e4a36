from tracekit._cli import main

main()
