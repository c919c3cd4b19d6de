import sys

from gputune.cli import main

sys.exit(main())
