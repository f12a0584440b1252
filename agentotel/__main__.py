from agentotel.cli.main import main

main()
