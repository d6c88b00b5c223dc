"""`python -m vif_saa` is the `vif-saa` command."""

import sys

from vif_saa.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
