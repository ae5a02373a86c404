import sys

from reprobot.cli import main

sys.exit(main())
