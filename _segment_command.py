"""Starts the `segment` command. It stands outside the package so that Ctrl-C during the imports leaves no traceback."""


def main() -> int:
    try:
        from segment import cli
    except KeyboardInterrupt:
        return 130
    return cli.main()
