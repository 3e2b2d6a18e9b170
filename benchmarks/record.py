"""Make the output of `sessrec reproduce` the results that the dashboard and the docs show.

python benchmarks/record.py FOLDER
"""

import re
import sys
from pathlib import Path

from sessrec.evaluation.exporting import export
from sessrec.experiments.paper_tables import all_tables
from sessrec.experiments.results import RECORDED, ReproductionResults

PAGE = Path(__file__).parents[1] / "docs" / "results.md"


def with_tables(page, results):
    """Each `<!-- name -->` is followed by the table of that name."""
    tables = all_tables(results)
    return re.sub(
        r"<!-- (\S+) -->\n(\|.*\n)*",
        lambda match: f"<!-- {match[1]} -->\n{export(tables[match[1]], 'markdown')}",
        page,
    )


if __name__ == "__main__":
    ReproductionResults.read(Path(sys.argv[1])).write(RECORDED)
    PAGE.write_text(
        with_tables(PAGE.read_text("utf-8"), ReproductionResults.read(RECORDED)), "utf-8"
    )
