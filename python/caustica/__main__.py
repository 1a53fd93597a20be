"""`python -m caustica`: the same as the `caustica` command."""

import sys

from .cli import main

sys.exit(main())
