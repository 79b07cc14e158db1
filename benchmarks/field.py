"""What a robot meets and spliced clips hide, as Markdown tables. docs/accuracy.md gives the method."""

import argparse

from field_falls import falls
from field_novelty import novelty, people
from field_taught import robustness, starts

PARTS = {part.__name__: part for part in (robustness, starts, novelty, people, falls)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()
