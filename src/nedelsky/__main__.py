"""`python -m nedelsky` is the `nedelsky` command."""

from nedelsky.cli import main

if __name__ == "__main__":
    main()
